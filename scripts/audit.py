"""Check matrices/ and recipes/ against the package index. Exits 1 if they differ.

It reads lists of files, metadata and byte ranges, never a whole wheel. audit_kernels.py does that.
"""

import argparse
import difflib
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import audit_wheels
from audit_builds import build_differences, read_build
from packaging.requirements import Requirement

from tfenv.errors import TfenvError
from tfenv.matrix import Matrix, load_matrix
from tfenv.matrix.index import Index
from tfenv.matrix.records import PLAIN_DISTRIBUTION, Release, series_of
from tfenv.matrix.upstream import stack_from_extra
from tfenv.util.files import write_atomically
from tfenv.util.paths import shipped_data_dir

WHEELS_FILE = shipped_data_dir() / "matrices" / "wheels.toml"
PLATFORM_TAGS = {"linux-64": "x86_64", "win-64": "win_amd64", "osx-arm64": "arm64"}


class Audit:
    def __init__(self, matrix: Matrix, index: Index) -> None:
        self.matrix, self.index = matrix, index
        self.wheels, self.entries = cache(index.wheels), cache(index.entries)

    def wheels_text(self) -> str:
        releases = self.matrix.releases
        separate = [row.series for row in releases if row.gpu_distribution != PLAIN_DISTRIBUTION]
        if any(not file.uploaded or not file.size for file in self.wheels(PLAIN_DISTRIBUTION)):
            raise TfenvError("This index gives no sizes or upload times", hint="Audit against one that does.")
        rows = audit_wheels.tensorflow_rows(self.wheels, releases[0].series, separate)
        return audit_wheels.render(rows, audit_wheels.companion_rows(self.wheels))

    def missing_series(self) -> Iterator[str]:
        known = [release.series for release in self.matrix.releases]
        for series in sorted({series_of(file.version) for file in self.wheels(PLAIN_DISTRIBUTION)}):
            if series > known[0] and series not in known:
                yield f"{series}: on the index, and not in matrices/releases.toml"

    def missing_kernels(self) -> Iterator[str]:
        for release in self.matrix.releases:
            for platform in release.gpu_platforms:
                if self.matrix.gpu_code(release.series, platform) is None:
                    yield f"{release.series}: matrices/kernels.toml has no row for {platform}"

    def series_differences(self, release: Release) -> list[str]:
        files = self.wheels(release.gpu_distribution)
        own = [
            file
            for file in files
            if series_of(file.version) == release.series and file.platform == "linux-64"
        ]
        if not own:
            return [f"{release.series}: the index has no Linux wheel of {release.gpu_distribution}"]
        wheel = max(own, key=lambda file: (file.version, file.python))
        with self.index.opened(wheel) as archive:
            built = read_build(archive)
        read = [key for key, value in vars(built).items() if value]
        print(
            f"{wheel.version}: its wheel records {', '.join(read) or 'nothing of its build'}", file=sys.stderr
        )
        differences = list(build_differences(release, built))
        theirs = stack_from_extra(wheel.version, self.index.gpu_requirements(wheel))
        ours = next(
            (s for s in self.matrix.stacks_for(wheel.version, "linux-64") if s.backend == "pip"), None
        )
        for pin in theirs.pip if theirs else ():
            if ours is None or pin not in ours.pip:
                differences.append(
                    f"{release.series}: the `and-cuda` extra starts at {pin}, which its stack lacks"
                )
        return differences

    def missing_pins(self) -> Iterator[str]:
        for stack in self.matrix.stacks:
            for line in filter(None, (*stack.pip, stack.compiler)):
                pin = Requirement(line)
                version = str(pin.specifier).removeprefix("==")
                names = [file["filename"] for file in self.entries(pin.name)]
                for platform in stack.platforms:
                    tag = PLATFORM_TAGS.get(platform, "")
                    if not any(f"-{version}-" in name and tag in name for name in names):
                        yield f"stack {stack.name}: {line} has no wheel for {platform}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("series", nargs="*", help="open only these series' wheels; default: all")
    parser.add_argument("--write", action="store_true", help="bring matrices/wheels.toml up to date")
    arguments = parser.parse_args()
    matrix = load_matrix()
    if unknown := set(arguments.series) - {str(release.series) for release in matrix.releases}:
        parser.error(f"matrices/releases.toml has no series {', '.join(sorted(unknown))}")
    audit = Audit(matrix, Index())
    stored, fresh = WHEELS_FILE.read_text(encoding="utf-8"), audit.wheels_text()
    changes = difflib.unified_diff(
        stored.splitlines(), fresh.splitlines(), "wheels.toml", "index", n=0, lineterm=""
    )
    differences = list(changes)
    if arguments.write and differences:
        write_atomically(WHEELS_FILE, fresh)
        print("\n".join(differences), f"Wrote {WHEELS_FILE}.", sep="\n")
        differences = []
    differences += [*audit.missing_series(), *audit.missing_kernels(), *audit.missing_pins()]
    chosen = [row for row in matrix.releases if not arguments.series or str(row.series) in arguments.series]
    with ThreadPoolExecutor(4) as pool:
        differences += [line for lines in pool.map(audit.series_differences, chosen) for line in lines]
    print("\n".join(differences) or f"The matrices agree with the index ({len(chosen)} series opened).")
    return 1 if differences else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except TfenvError as error:
        sys.exit("\n".join(filter(None, (f"error: {error}", error.context, f"hint: {error.hint}"))))
