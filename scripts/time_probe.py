"""Time `tfenv verify` beside a bare script that trains the same model, and time the wiring's start-up.

python scripts/time_probe.py PREFIX [ROUNDS]
"""

import statistics
import sys
import time
from pathlib import Path

from tfenv.platforms import site_packages_in
from tfenv.store import Environment
from tfenv.util.process import Argv, run_child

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

# What `site` does with the file at each start. Timing whole starts would drown it in noise.
WIRING_SCRIPT = """
import site, sys, time
start = time.perf_counter()
site.addpackage(sys.argv[1], "_tfenv_wiring.pth", set())
print(time.perf_counter() - start)
assert type(sys.meta_path[0]).__name__ == "TfenvWiring"
"""


def run(argv: Argv, good_codes: tuple[int, ...] = (0,)) -> tuple[float, str]:
    start = time.perf_counter()
    done = run_child(argv)
    if done.returncode not in good_codes:
        raise SystemExit(done.stdout + done.stderr)
    return time.perf_counter() - start, done.stdout


def main(prefix: Path, rounds: int) -> None:
    environment = Environment(prefix.absolute())
    bare, verify = [], []
    for _ in range(rounds):
        bare.append(run([environment.python, "-c", BARE_SCRIPT])[0])
        verify.append(run([sys.executable, "-m", "tfenv", "verify", prefix], good_codes=(0, 3))[0])
    ratio = statistics.median(ours / theirs for ours, theirs in zip(verify, bare, strict=True))
    print(
        f"bare script {statistics.median(bare):.2f} s, verify {statistics.median(verify):.2f} s: {ratio:.2f}"
    )
    if environment.target.cuda:
        site = site_packages_in(environment.prefix, environment.target.python)
        costs = [float(run([environment.python, "-S", "-c", WIRING_SCRIPT, site])[1]) for _ in range(31)]
        print(f"wiring at start-up {statistics.median(costs) * 1000:.2f} ms")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 7)
