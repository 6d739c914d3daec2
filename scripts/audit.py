"""Check matrices/ and recipes/ against the package index, and exit with 1 if they differ.

It reads lists of files, metadata and parts of wheels. Only audit_kernels.py downloads whole wheels.
"""

import argparse
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import audit_wheels
from audit_builds import build_differences, read_build_facts
from audit_common import choose_releases, diff_with_index, run_and_exit
from packaging.requirements import Requirement

from tfenv.errors import TfenvError
from tfenv.matrix import Matrix, load_matrix
from tfenv.matrix.distributions import PLAIN_DISTRIBUTION
from tfenv.matrix.new_releases import stack_from_extra
from tfenv.matrix.package_index import PackageIndex
from tfenv.matrix.records import Release
from tfenv.matrix.versions import series_of
from tfenv.matrix.wheel_files import WheelFile
from tfenv.platforms import get_platform
from tfenv.util.files import write_atomically
from tfenv.util.paths import shipped_data_dir

WHEELS_FILE = shipped_data_dir() / "matrices" / "wheels.toml"
_LINUX = "linux-64"  # the only platform on which every series has a GPU build


class Audit:
    """A comparison of the matrix with an index. Each check gives one line for each difference."""

    def __init__(self, matrix: Matrix, index: PackageIndex) -> None:
        self._matrix = matrix
        self._index = index
        self._list_wheels = cache(index.wheels)
        self._list_files = cache(index.list_files)

    def render_wheels_file(self) -> str:
        """Return the text that matrices/wheels.toml should have."""
        for wheel in self._list_wheels(PLAIN_DISTRIBUTION):
            if not wheel.uploaded or not wheel.size:
                message = "This index gives no sizes or upload times"
                raise TfenvError(message, hint="Audit against one that does.")
        releases = self._matrix.releases
        gpu_series = [
            release.series for release in releases if release.gpu_distribution != PLAIN_DISTRIBUTION
        ]
        tensorflow_rows = audit_wheels.tensorflow_rows(self._list_wheels, releases[0].series, gpu_series)
        companion_rows = audit_wheels.companion_rows(self._list_wheels)
        small_rows = audit_wheels.small_rows(self._list_wheels, self._index.metadata)
        return audit_wheels.render(tensorflow_rows, companion_rows, small_rows)

    def missing_series(self) -> Iterator[str]:
        """Report each series on the index that the matrix lacks, unless it is older than all of those."""
        known = [release.series for release in self._matrix.releases]
        published = {series_of(wheel.version) for wheel in self._list_wheels(PLAIN_DISTRIBUTION)}
        for series in sorted(published):
            if series > known[0] and series not in known:
                yield f"{series}: on the index, and not in matrices/releases.toml"

    def missing_kernels(self) -> Iterator[str]:
        """Report each GPU build whose kernels have never been read."""
        for release in self._matrix.releases:
            for platform in release.gpu_platforms:
                if self._matrix.gpu_code(release.series, platform) is None:
                    yield f"{release.series}: matrices/kernels.toml has no row for {platform}"

    def missing_pins(self) -> Iterator[str]:
        """Report each wheel that a stack pins and the index lacks."""
        for stack in self._matrix.stacks:
            lines = list(stack.pip)
            if stack.compiler:
                lines.append(stack.compiler)
            for line in lines:
                for platform in stack.platforms:
                    if not self._has_wheel(Requirement(line), platform):
                        yield f"stack {stack.name}: {line} has no wheel for {platform}"

    def series_differences(self, release: Release) -> list[str]:
        """Compare a series' CUDA, cuDNN and stack with what its newest Linux wheel records."""
        wheels = [
            wheel
            for wheel in self._list_wheels(release.gpu_distribution)
            if series_of(wheel.version) == release.series and wheel.platform == _LINUX
        ]
        if not wheels:
            return [f"{release.series}: the index has no Linux wheel of {release.gpu_distribution}"]
        newest = max(wheels, key=lambda wheel: (wheel.version, wheel.python))
        with self._index.open_wheel(newest) as archive:
            facts = read_build_facts(archive)

        recorded = ", ".join(name for name, value in vars(facts).items() if value)
        print(f"{newest.version}: its wheel records {recorded or 'nothing of its build'}", file=sys.stderr)
        return [*build_differences(release, facts), *self._stack_differences(release, newest)]

    def _stack_differences(self, release: Release, wheel: WheelFile) -> Iterator[str]:
        """Report each pin of the wheel's `and-cuda` extra that the release's preferred pip stack lacks."""
        upstream_stack = stack_from_extra(wheel.version, self._index.gpu_requirements(wheel))
        if upstream_stack is None:
            return
        stacks = self._matrix.stacks_for(wheel.version, _LINUX)
        pip_stacks = [stack for stack in stacks if stack.backend == "pip"]
        our_pins = pip_stacks[0].pip if pip_stacks else ()
        for pin in upstream_stack.pip:
            if pin not in our_pins:
                yield f"{release.series}: the `and-cuda` extra starts at {pin}, which its stack lacks"

    def _has_wheel(self, pin: Requirement, platform: str) -> bool:
        version = str(pin.specifier).removeprefix("==")
        processor = get_platform(platform).wheel_processor
        filenames = [file.filename for file in self._list_files(pin.name)]
        return any(f"-{version}-" in filename and processor in filename for filename in filenames)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("series", nargs="*", help="open only these series' wheels; default: all")
    parser.add_argument("--write", action="store_true", help="bring matrices/wheels.toml up to date")
    arguments = parser.parse_args()
    matrix = load_matrix()
    releases = choose_releases(arguments.series, matrix, parser)
    audit = Audit(matrix, PackageIndex())

    stored = WHEELS_FILE.read_text(encoding="utf-8")
    fresh = audit.render_wheels_file()
    differences = diff_with_index(WHEELS_FILE.name, stored, fresh)
    if arguments.write and differences:
        write_atomically(WHEELS_FILE, fresh)
        print("\n".join(differences))
        print(f"Wrote {WHEELS_FILE}.")
        differences = []

    differences += audit.missing_series()
    differences += audit.missing_kernels()
    differences += audit.missing_pins()
    with ThreadPoolExecutor(max_workers=4) as pool:
        for series_differences in pool.map(audit.series_differences, releases):
            differences += series_differences

    if differences:
        print("\n".join(differences))
        return 1
    print(f"The matrices agree with the index ({len(releases)} series opened).")
    return 0


if __name__ == "__main__":
    run_and_exit(main)
