"""Measure the time and the memory of `tfenv explain` on generated logs of 100 MB.

python scripts/bench_explain.py                    # this checkout
python scripts/bench_explain.py --compare FOLDER   # also another checkout, in turns with this one
"""

import argparse
import random
import sys
import tempfile
from functools import partial
from pathlib import Path

from bench_measure import measure, measure_in_turns

_CHECKOUT = Path(__file__).parent.parent
_LOG_BYTES = 100 * 10**6
_ROUNDS = 3
_GPU_ERROR = "libdevice not found at ./libdevice.10.bc\n"
_TRACEBACK = """Traceback (most recent call last):
  File "train.py", line 1, in <module>
    tf.log(x)
AttributeError: module 'tensorflow' has no attribute 'log'
"""
# What ends each progress line, and what ends the log.
_CASES = {
    "an error of the GPU": ("\n", _GPU_ERROR),
    "a missing name": ("\n", _TRACEBACK),
    "a missing name, all in one line": (" ", _TRACEBACK.replace("\n", " ")),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--compare", type=Path, metavar="FOLDER")
    checkouts = [folder.resolve() for folder in (_CHECKOUT, parser.parse_args().compare) if folder]
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "train.log")
        command = [sys.executable, "-m", "tfenv", "explain", str(log)]
        for case, (separator, ending) in _CASES.items():
            _write_log(log, separator, ending)
            runners = {
                str(folder): partial(measure, [command], {"PYTHONPATH": folder}, log.parent)
                for folder in checkouts
            }
            for folder, cost in measure_in_turns(runners, _ROUNDS).items():
                print(f"{case}: {cost.cpu_seconds:.1f} s, {cost.peak_bytes / 2**20:.1f} MiB ({folder})")


def _write_log(path: Path, separator: str, ending: str) -> None:
    numbers = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        size = 0
        while size < _LOG_BYTES:
            step, loss, error = numbers.randint(1, 999), numbers.random(), numbers.random()
            size += file.write(
                f"{step}/1000 [===>....] - loss: {loss:.4f} - mean_absolute_error: {error:.4f}{separator}"
            )
        file.write(ending)


if __name__ == "__main__":
    main()
