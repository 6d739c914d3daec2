"""Check matrices/kernels.toml against the GPU code in the real wheels, and exit with 1 if they differ.

It reads the first and the last patch of each series, for each platform that has a GPU build, and the
patches between only if those two differ. A wheel takes about 500 MB of download and 2 GB of temporary disk.
"""

import argparse
import difflib
import mmap
import re
import shutil
import sys
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import pairwise

from audit_common import choose_releases, run_and_exit
from fat_binaries import read_fat_binaries
from packaging.version import Version

from tfenv.errors import TfenvError
from tfenv.matrix import load_matrix
from tfenv.matrix.kernels import KernelSet, WheelCode, WheelKernels
from tfenv.matrix.package_index import PackageIndex
from tfenv.matrix.records import Release
from tfenv.matrix.versions import series_of
from tfenv.util.files import write_atomically
from tfenv.util.paths import shipped_data_dir

KERNELS_FILE = shipped_data_dir() / "matrices" / "kernels.toml"

HEADER = """\
# The GPU code in each wheel. `python scripts/audit_kernels.py --write` writes this file.
# A row stands for its patch, and for the earlier patches of its series that have no row before it.
#
#   cpp        the kernels that were written in C++
#   generated  the small kernels that TensorFlow's build generates, such as Cast, Mul and AddV2
#   nccl       the NCCL that is built into the wheel, which training across several cards uses
#
# "6.0 7.0 + PTX 8.5 for sm_90a" is machine code for two compute capabilities, and PTX of version 8.5.
format = 1
source = "The fat binaries in the wheels' shared libraries."
"""

_SHARED_LIBRARY = re.compile(r"\.(so[.\d]*|pyd|dll)$")
_COPY_BLOCK_BYTES = 16 * 1024 * 1024


def read_wheel(archive: zipfile.ZipFile) -> WheelCode:
    """Read the GPU code of every shared library in a wheel, one library at a time."""
    binaries_by_kind: dict[str, list[KernelSet]] = defaultdict(list)
    for path in archive.namelist():
        if _SHARED_LIBRARY.search(path):
            for kind, code in _read_library(archive, path):
                binaries_by_kind[kind].append(code)
    if "cpp" not in binaries_by_kind:
        raise ValueError("It holds no GPU kernels.")
    code_by_kind = {kind: _common_code(binaries) for kind, binaries in binaries_by_kind.items()}
    return WheelCode(**code_by_kind)


def _read_library(archive: zipfile.ZipFile, path: str) -> list[tuple[str, KernelSet]]:
    """Read one library's fat binaries through a temporary file, because it may not fit in memory."""
    with archive.open(path) as member, tempfile.TemporaryFile() as file:
        shutil.copyfileobj(member, file, _COPY_BLOCK_BYTES)
        file.flush()
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as library:
            return list(read_fat_binaries(library))


def _common_code(binaries: Sequence[KernelSet]) -> KernelSet:
    """Return what every one of these fat binaries holds, because a program may need any of them."""
    machine_code = set(binaries[0].machine_code)
    ptx_targets = set(binaries[0].ptx_targets)
    for binary in binaries[1:]:
        machine_code.intersection_update(binary.machine_code)
        ptx_targets.intersection_update(binary.ptx_targets)
    ptx_version = None
    if ptx_targets:
        ptx_version = max(binary.ptx_version for binary in binaries if binary.ptx_version)
    return KernelSet(tuple(sorted(machine_code)), tuple(sorted(ptx_targets)), ptx_version)


def rows_for_patches(
    patches: Sequence[Version], platform: str, read_patch: Callable[[Version], WheelCode]
) -> list[WheelKernels]:
    """Return a row for the last patch, and for each patch whose code differs from that of the next."""
    code_of = cache(read_patch)
    first, last = patches[0], patches[-1]
    rows = []
    if code_of(first) != code_of(last):
        for patch, next_patch in pairwise(patches):
            if code_of(patch) != code_of(next_patch):
                rows.append(WheelKernels(patch, platform, code_of(patch)))
    rows.append(WheelKernels(last, platform, code_of(last)))
    return rows


def scan_series(index: PackageIndex, release: Release, platform: str) -> list[WheelKernels]:
    """Download a series' GPU wheels for one platform, and return their rows."""
    wheels_by_patch = {}
    # Of a patch's wheels, the one for the newest Python comes last, and so is kept.
    for wheel in sorted(index.wheels(release.gpu_distribution), key=lambda wheel: wheel.python):
        if series_of(wheel.version) == release.series and wheel.platform == platform:
            wheels_by_patch[wheel.version] = wheel
    if not wheels_by_patch:
        raise TfenvError(
            f"The index has no {platform} wheel of {release.gpu_distribution} {release.series}",
            hint="Correct `gpu_platforms` in matrices/releases.toml.",
        )

    def read_patch(patch: Version) -> WheelCode:
        print(f"Reading {release.gpu_distribution} {patch} for {platform}", file=sys.stderr)
        with index.download_wheel(wheels_by_patch[patch]) as archive:
            return read_wheel(archive)

    return rows_for_patches(sorted(wheels_by_patch), platform, read_patch)


def render(rows: Iterable[WheelKernels]) -> str:
    """Return the text of the file that holds these rows."""
    lines = [HEADER]
    for row in sorted(rows, key=lambda row: (row.version, row.platform)):
        lines += ["[[kernels]]", f'version = "{row.version}"', f'platform = "{row.platform}"']
        lines += [f'{kind} = "{code}"' for kind, code in vars(row.code).items() if code]
        lines.append("")
    return "\n".join(lines)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("series", nargs="*", help="read only these series' wheels; default: all")
    parser.add_argument("--write", action="store_true", help="bring matrices/kernels.toml up to date")
    arguments = parser.parse_args(argv)
    matrix = load_matrix()
    releases = choose_releases(arguments.series, matrix, parser)

    # The other series keep their stored rows.
    rows = [row for row in matrix.kernels if matrix.release_of(row.version) not in releases]
    index = PackageIndex()
    for release in releases:
        for platform in release.gpu_platforms:
            rows += scan_series(index, release, platform)

    stored = KERNELS_FILE.read_text(encoding="utf-8")
    fresh = render(rows)
    if stored == fresh:
        print(f"matrices/kernels.toml agrees with the wheels ({len(releases)} series read).")
        return 0
    changes = difflib.unified_diff(stored.splitlines(), fresh.splitlines(), "stored", "wheels", lineterm="")
    print("\n".join(changes))
    if not arguments.write:
        return 1
    write_atomically(KERNELS_FILE, fresh)
    print(f"Wrote {KERNELS_FILE}.")
    return 0


if __name__ == "__main__":
    run_and_exit(main)
