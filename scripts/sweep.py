"""Create each series, verify it and delete it. The results become docs/support.md.

A series that already has a passing result is skipped, so a sweep that was cut short resumes.
It needs Linux and a C compiler, for the simulated GPU.
"""

import argparse
import json
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path
from typing import Any

from sweep_checks import Sweeper
from sweep_table import has_passed, render_table

from tfenv.host.model import Host
from tfenv.matrix import load_matrix
from tfenv.plan.planner import make_plan
from tfenv.request import Request
from tfenv.util.files import write_atomically

DOCS = Path(__file__).parent.parent / "docs"
FORMAT = 2


def main() -> int:
    known = [str(release.series) for release in load_matrix().releases]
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
    if unknown := {*arguments.series, *arguments.keep} - set(known):
        parser.error(f"no series {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    chosen = arguments.series or known
    earlier = read_results(arguments.results)
    pending = [one for one in chosen if arguments.again or not has_passed(earlier.get(one))]
    guard = threading.Lock()

    with tempfile.TemporaryDirectory(prefix="tfenv-sweep-") as scratch:
        sweeper = Sweeper(Path(scratch))

        def sweep(series: str) -> None:
            result = {"day": str(date.today()), "gpu": sweeper.gpu(series), "cpu": sweeper.cpu(series)}
            with guard:
                write_results(arguments.results, {**read_results(arguments.results), series: result}, known)
                print(series, "passed" if has_passed(result) else f"FAILED {json.dumps(result)}", flush=True)
                pending.remove(series)
                needed = {name for other in (*pending, *arguments.keep) for name in large_packages(other)}
            if arguments.prune and (unneeded := large_packages(series) - needed):
                sweeper.tfenv("cache", "clean", *sorted(unneeded))

        with ThreadPoolExecutor(max(arguments.jobs, 1)) as pool:
            list(pool.map(sweep, list(pending)))
    results = read_results(arguments.results)
    write_results(arguments.results, results, known)
    return 0 if all(has_passed(results.get(one)) for one in chosen) else 1


def large_packages(series: str) -> set[str]:
    """TensorFlow and its CUDA stack, as `tfenv cache clean` names them."""
    plan = make_plan(Request(series, device="gpu"), Host("linux-64"), load_matrix())
    specs = {spec.replace(" ", "==") for spec in plan.conda_specs if spec.startswith("cud")}
    return {*specs, *plan.requirements, f"tensorflow=={plan.target.tensorflow}"} - {"pip"}


def read_results(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    stored = json.loads(path.read_text(encoding="utf-8"))
    if stored["format"] != FORMAT:
        sys.exit(f"{path} has format {stored['format']}, and this script reads format {FORMAT}")
    return dict(stored["series"])


def write_results(path: Path, results: dict[str, Any], known: list[str]) -> None:
    rows = ",\n".join(f'  "{one}": {json.dumps(results[one])}' for one in known if one in results)
    write_atomically(path, f'{{"format": {FORMAT}, "series": {{\n{rows}\n}}}}\n')
    write_atomically(path.with_suffix(".md"), render_table(results, known))


if __name__ == "__main__":
    sys.exit(main())
