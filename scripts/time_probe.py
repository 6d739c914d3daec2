"""Time `tfenv verify` beside a bare script that trains the same model, and time the wiring's start-up.

python scripts/time_probe.py PREFIX [ROUNDS]
"""

import sys
import time
from pathlib import Path
from statistics import median

from tfenv.platforms import site_packages_in
from tfenv.store import Environment
from tfenv.util.process import Argv, run_child

DEFAULT_ROUNDS = 7
WIRING_ROUNDS = 31
# On a machine with no card, `tfenv verify` of a GPU environment exits with 3.
_VERIFY_EXIT_CODES = (0, 3)

# This trains the probe's model, and checks nothing else.
BARE_SCRIPT = """
import numpy as np, tensorflow as tf
images = np.random.RandomState(0).standard_normal((256, 10, 10, 1)).astype("float32")
layers = tf.keras.layers
model = tf.keras.Sequential([
    tf.keras.Input((10, 10, 1)), layers.Conv2D(8, 3, activation="relu"), layers.MaxPooling2D(2),
    layers.Flatten(), layers.Dense(16, activation="relu"), layers.Dense(2, activation="softmax"),
])
model.compile(tf.keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
model.fit(images, np.arange(256, dtype="int32") % 2, batch_size=32, epochs=3, shuffle=False, verbose=0)
"""

# This times what `site` does with the file at each start. Timing whole starts would drown it in noise.
WIRING_SCRIPT = """
import site, sys, time
start = time.perf_counter()
site.addpackage(sys.argv[1], "_tfenv_wiring.pth", set())
print(time.perf_counter() - start)
assert type(sys.meta_path[0]).__name__ == "TfenvWiring"
"""


def main(arguments: list[str]) -> None:
    if len(arguments) not in (1, 2):
        raise SystemExit(__doc__)
    rounds = int(arguments[1]) if len(arguments) == 2 else DEFAULT_ROUNDS
    prefix = Path(arguments[0])
    environment = Environment(prefix.absolute())
    time_verify(environment, rounds)
    if environment.target.cuda:
        time_wiring(environment)


def time_verify(environment: Environment, rounds: int) -> None:
    """Print the median times of the bare script and of `verify`, and the median of their ratios."""
    bare_command: Argv = [environment.python, "-c", BARE_SCRIPT]
    verify_command: Argv = [sys.executable, "-m", "tfenv", "verify", environment.prefix]
    bare_seconds = []
    verify_seconds = []
    ratios = []
    for _ in range(rounds):
        bare_seconds.append(_time_command(bare_command))
        verify_seconds.append(_time_command(verify_command, good_codes=_VERIFY_EXIT_CODES))
        ratios.append(verify_seconds[-1] / bare_seconds[-1])
    times = f"bare script {median(bare_seconds):.2f} s, verify {median(verify_seconds):.2f} s"
    print(f"{times}: {median(ratios):.2f}")


def time_wiring(environment: Environment) -> None:
    """Print the median time that the wiring adds to each start of the environment's Python."""
    site_packages = site_packages_in(environment.prefix, environment.target.python)
    command: Argv = [environment.python, "-S", "-c", WIRING_SCRIPT, site_packages]
    seconds = [float(_run_or_exit(command)) for _ in range(WIRING_ROUNDS)]
    print(f"wiring at start-up {median(seconds) * 1000:.2f} ms")


def _time_command(command: Argv, good_codes: tuple[int, ...] = (0,)) -> float:
    start = time.perf_counter()
    _run_or_exit(command, good_codes)
    return time.perf_counter() - start


def _run_or_exit(command: Argv, good_codes: tuple[int, ...] = (0,)) -> str:
    """Run a command, and return what it printed."""
    result = run_child(command)
    if result.returncode not in good_codes:
        raise SystemExit(result.stdout + result.stderr)
    return result.stdout


if __name__ == "__main__":
    main(sys.argv[1:])
