"""Create each series, verify it and delete it. The results become docs/support.md.

A series that already has a passing result is skipped, so a sweep that was cut short resumes.
It needs Linux and a C compiler, for the simulated GPU.
"""

import argparse
import json
import sys
import tempfile
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

from sweep_checks import SeriesChecker
from sweep_results import SeriesResult, has_passed, read_results, write_results
from sweep_table import render_table

from tfenv.host.model import Host
from tfenv.matrix import load_matrix
from tfenv.plan.planner import make_plan
from tfenv.request import Request
from tfenv.util.files import write_atomically

DOCS = Path(__file__).parent.parent / "docs"


def main() -> int:
    known_series = [str(release.series) for release in load_matrix().releases]
    arguments = parse_arguments(known_series)
    chosen_series = arguments.series or known_series
    earlier_results = read_results(arguments.results)
    pending = [
        series for series in chosen_series if arguments.again or not has_passed(earlier_results.get(series))
    ]

    with tempfile.TemporaryDirectory(prefix="tfenv-sweep-") as scratch:
        sweep = Sweep(SeriesChecker(Path(scratch)), pending, known_series, arguments)
        with ThreadPoolExecutor(max(arguments.jobs, 1)) as pool:
            list(pool.map(sweep.run_series, pending))  # `list` raises what a thread raised

    # Write once more, so that the page is up to date even if no series had to run.
    results = read_results(arguments.results)
    save_results_and_page(arguments.results, results, known_series)
    return 0 if all(has_passed(results.get(series)) for series in chosen_series) else 1


def parse_arguments(known_series: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("series", nargs="*", help="such as 2.8; default: all")
    parser.add_argument("--again", action="store_true", help="repeat those that have passed")
    parser.add_argument("--jobs", type=int, default=1, help="series to run at once")
    parser.add_argument("--prune", action="store_true", help="drop finished series' packages from the cache")
    parser.add_argument(
        "--keep", action="append", default=[], metavar="SERIES", help="never prune this one's"
    )
    parser.add_argument(
        "--results", type=Path, default=DOCS / "support.json", help="the table goes beside it"
    )
    arguments = parser.parse_args()
    unknown = {*arguments.series, *arguments.keep} - set(known_series)
    if unknown:
        parser.error(f"no series {', '.join(sorted(unknown))}; there are {', '.join(known_series)}")
    return arguments


class Sweep:
    """One run of the sweep. Several threads may each work on a series of it."""

    def __init__(
        self,
        checker: SeriesChecker,
        pending: list[str],
        known_series: list[str],
        arguments: argparse.Namespace,
    ) -> None:
        self._checker = checker
        self._pending = list(pending)
        self._known_series = known_series
        self._arguments = arguments
        self._lock = threading.Lock()  # guards `_pending` and the results file

    def run_series(self, series: str) -> None:
        """Check a series, save its result at once, and prune its packages if that was asked for."""
        result = {
            "day": str(date.today()),
            "gpu": self._checker.check_gpu(series),
            "cpu": self._checker.check_cpu(series),
        }
        with self._lock:
            self._save_result(series, result)
            self._pending.remove(series)
            unneeded_packages = large_packages(series)
            for other_series in (*self._pending, *self._arguments.keep):
                unneeded_packages -= large_packages(other_series)
        if self._arguments.prune and unneeded_packages:
            self._checker.run_tfenv("cache", "clean", *sorted(unneeded_packages))

    def _save_result(self, series: str, result: SeriesResult) -> None:
        results = read_results(self._arguments.results)
        results[series] = result
        save_results_and_page(self._arguments.results, results, self._known_series)
        outcome = "passed" if has_passed(result) else f"FAILED {json.dumps(result)}"
        print(series, outcome, flush=True)


def large_packages(series: str) -> set[str]:
    """Return a series' TensorFlow and CUDA stack, as `tfenv cache clean` names them."""
    plan = make_plan(Request(series, device="gpu"), Host("linux-64"), load_matrix())
    packages = {f"tensorflow=={plan.target.tensorflow}", *plan.requirements}
    packages.discard("pip")
    for spec in plan.conda_specs:
        if spec.startswith("cud"):  # such as `cudatoolkit 11.2.*` and `cudnn 8.1.*`
            packages.add(spec.replace(" ", "=="))
    return packages


def save_results_and_page(path: Path, results: Mapping[str, SeriesResult], known_series: list[str]) -> None:
    write_results(path, results, known_series)
    write_atomically(path.with_suffix(".md"), render_table(results, known_series))


if __name__ == "__main__":
    sys.exit(main())
