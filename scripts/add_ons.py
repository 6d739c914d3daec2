"""Install each add-on beside several series of TensorFlow, and find a version whose call works.

The results become matrices/add-ons.toml, and the table in docs/guides/other-packages.md. A pair of add-on
and series that already has a result is skipped, so an interrupted run resumes. It needs Linux on x86-64.
"""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import tomli
from add_ons_results import read_results, write_results
from add_ons_search import Fix, Uploads, guess_versions, newest_on, search
from add_ons_table import replace_table
from add_ons_trial import Trial, TrialRunner
from audit_common import run_and_exit
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from tfenv.matrix import Matrix
from tfenv.matrix.loading import shipped_matrix
from tfenv.matrix.package_index import PackageIndex
from tfenv.matrix.records.add_ons import AddOnHistory, AddOnNeeds, AddOnResult
from tfenv.matrix.rows import Row
from tfenv.util.files import write_atomically

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "matrices" / "add-ons.toml"
PAGE = ROOT / "docs" / "guides" / "other-packages.md"


@dataclass(frozen=True)
class Setup:
    """The content of `scripts/add_ons.toml`."""

    series: tuple[Version, ...]
    calls: Mapping[str, str]
    guesses: Mapping[str, Sequence[str]]  # the versions to try after the newest, where dates mislead
    fixes: tuple[Fix, ...]


def main() -> int:
    matrix = shipped_matrix()
    setup = read_setup(matrix)
    arguments = parse_arguments(setup)
    arguments.work.mkdir(parents=True, exist_ok=True)
    runner = TrialRunner(arguments.work.resolve(), without_measurements(matrix))
    index = PackageIndex()

    for name in arguments.names or setup.calls:
        uploads = list_uploads(name, index)
        save_history(make_history(name, uploads, matrix))
        results, _ = read_results(RESULTS)
        measured = {result.series for result in results if result.name == name}
        for series in arguments.tf or setup.series:
            if series in measured and not arguments.again:
                continue
            guesses = guess_versions(uploads, series, matrix)
            if name in setup.guesses:
                guesses = [max(uploads), *map(Version, setup.guesses[name])]
            save_result(measure(name, series, guesses, setup, runner))
        save_table(setup)
    return 0


def read_setup(matrix: Matrix) -> Setup:
    """Return what to measure. The newest series is always among the series."""
    path = Path(__file__).with_suffix(".toml")
    content = tomli.loads(path.read_text(encoding="utf-8"))
    series = {*map(Version, content["series"]), matrix.releases[-1].series}
    fixes = tuple(Fix.from_row(Row(row, str(path))) for row in content["fix"])
    return Setup(tuple(sorted(series)), content["calls"], content["guesses"], fixes)


def parse_arguments(setup: Setup) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the add-ons to measure (default: all)")
    parser.add_argument("--tf", action="append", type=Version, help="a series to measure; can be repeated")
    parser.add_argument("--again", action="store_true", help="also measure what already has a result")
    parser.add_argument(
        "--work", type=Path, default=ROOT / "build" / "add-ons", help="the folder for environments and logs"
    )
    arguments = parser.parse_args()
    unknown = set(arguments.names) - setup.calls.keys()
    if unknown:
        parser.error(f"scripts/add_ons.toml has no call for {', '.join(sorted(unknown))}")
    return arguments


def without_measurements(matrix: Matrix) -> Matrix:
    """Return the matrix with only the recipes' own companions and needs."""
    return replace(matrix, add_ons=(), needs=tuple(need for need in matrix.needs if not need.is_measured))


def list_uploads(name: str, index: PackageIndex) -> dict[Version, date]:
    """Return the day of the first wheel of each final release."""
    uploads: dict[Version, date] = {}
    for file in index.list_files(name):
        try:
            version = parse_wheel_filename(file.filename)[1]
        except InvalidWheelFilename:
            continue
        if file.uploaded and not version.is_prerelease:
            uploads[version] = min(file.uploaded, uploads.get(version, date.max))
    return uploads


def make_history(name: str, uploads: Uploads, matrix: Matrix) -> AddOnHistory:
    """Return, for each series, the add-on's newest version on the day when a later series came out."""
    first_uploads = {release.series: matrix.first_upload(release.series) for release in matrix.releases}
    versions = {}
    for series, first_upload in first_uploads.items():
        later_days = [day for other, day in first_uploads.items() if other > series and day > first_upload]
        version = newest_on(min(later_days, default=date.max), uploads)
        if version:
            versions[series] = version
    return AddOnHistory(name, versions)


def measure(
    name: str, series: Version, guesses: Sequence[Version], setup: Setup, runner: TrialRunner
) -> AddOnResult:
    """Search for a version that works. Print a line for each trial, and keep its whole output in a log."""
    log = runner.folder / f"{name}-{series}.log"
    log.write_text("", encoding="utf-8")

    def run_trial(ceiling: Version, needs: AddOnNeeds) -> Trial:
        trial = runner.run(name, setup.calls[name], series, ceiling, needs)
        line = f"TensorFlow {series}, {name} {trial.version or ceiling}: {trial.error or 'works'}"
        print(line, flush=True)
        with log.open("a", encoding="utf-8") as file:
            file.write(f"{line}\n{needs}\n{trial.output}\n\n")
        return trial

    return search(name, series, guesses, setup.fixes, run_trial)


def save_result(result: AddOnResult) -> None:
    """Put a result into the file, in place of any earlier one for that add-on and series."""
    results, histories = read_results(RESULTS)
    others = [row for row in results if (row.name, row.series) != (result.name, result.series)]
    write_results(RESULTS, [*others, result], histories)


def save_history(history: AddOnHistory) -> None:
    """Put an add-on's history into the file, in place of any earlier one."""
    results, histories = read_results(RESULTS)
    others = [row for row in histories if row.name != history.name]
    write_results(RESULTS, results, [*others, history])


def save_table(setup: Setup) -> None:
    """Bring the table in the docs up to date with the results."""
    results, _ = read_results(RESULTS)
    write_atomically(PAGE, replace_table(PAGE.read_text(encoding="utf-8"), results, setup.series))


if __name__ == "__main__":
    run_and_exit(main)
