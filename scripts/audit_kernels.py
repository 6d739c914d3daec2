"""Check matrices/kernels.toml against the GPU code in the real wheels. Exits 1 if they differ.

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

from fat_binaries import read_fat_binaries
from packaging.version import Version

from tfenv.errors import TfenvError
from tfenv.matrix import load_matrix
from tfenv.matrix.index import Index
from tfenv.matrix.kernels import KernelSet, WheelCode, WheelKernels
from tfenv.matrix.records import Release, series_of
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

_LIBRARY = re.compile(r"\.(so[.\d]*|pyd|dll)$")
_COPY_BYTES = 1 << 24


def read_wheel(archive: zipfile.ZipFile) -> WheelCode:
    """Read the GPU code of every shared library in a wheel, one library at a time."""
    found: dict[str, list[KernelSet]] = defaultdict(list)
    for name in filter(_LIBRARY.search, archive.namelist()):
        with archive.open(name) as member, tempfile.TemporaryFile() as file:
            shutil.copyfileobj(member, file, _COPY_BYTES)
            file.flush()
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as library:
                for kind, code in read_fat_binaries(library):
                    found[kind].append(code)
    if "cpp" not in found:
        raise ValueError("It holds no GPU kernels.")
    return WheelCode(**{kind: common_code(binaries) for kind, binaries in found.items()})


def common_code(binaries: Sequence[KernelSet]) -> KernelSet:
    """Return what every one of these fat binaries holds, because a program may need any of them."""
    machine_code = set.intersection(*(set(binary.machine_code) for binary in binaries))
    targets = set.intersection(*(set(binary.ptx_targets) for binary in binaries))
    versions = [binary.ptx_version for binary in binaries if binary.ptx_version]
    return KernelSet(tuple(sorted(machine_code)), tuple(sorted(targets)), max(versions) if targets else None)


def rows_for_patches(
    patches: Sequence[Version], platform: str, read_patch: Callable[[Version], WheelCode]
) -> list[WheelKernels]:
    """Return a row for the last patch, and for each patch whose code differs from that of the next."""
    read = cache(read_patch)
    if read(patches[0]) == read(patches[-1]):
        patches = patches[-1:]
    return [
        WheelKernels(patch, platform, read(patch))
        for patch, following in zip(patches, [*patches[1:], None], strict=True)
        if following is None or read(patch) != read(following)
    ]


def scan_series(index: Index, release: Release, platform: str) -> list[WheelKernels]:
    files = sorted(index.wheels(release.gpu_distribution), key=lambda file: file.python)
    # Of a patch's wheels, the one for the newest Python comes last, and so is kept.
    wheels = {
        file.version: file
        for file in files
        if series_of(file.version) == release.series and file.platform == platform
    }
    if not wheels:
        raise TfenvError(
            f"The index has no {platform} wheel of {release.gpu_distribution} {release.series}",
            hint="Correct `gpu_platforms` in matrices/releases.toml.",
        )

    def read_patch(patch: Version) -> WheelCode:
        print(f"Reading {release.gpu_distribution} {patch} for {platform}", file=sys.stderr)
        with index.downloaded(wheels[patch]) as archive:
            return read_wheel(archive)

    return rows_for_patches(sorted(wheels), platform, read_patch)


def render(rows: Iterable[WheelKernels]) -> str:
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
    if unknown := set(arguments.series) - {str(release.series) for release in matrix.releases}:
        parser.error(f"matrices/releases.toml has no series {', '.join(sorted(unknown))}")
    chosen = [row for row in matrix.releases if not arguments.series or str(row.series) in arguments.series]

    rows = [row for row in matrix.kernels if matrix.release_of(row.version) not in chosen]
    index = Index()
    for release in chosen:
        for platform in release.gpu_platforms:
            rows += scan_series(index, release, platform)

    stored, fresh = KERNELS_FILE.read_text(encoding="utf-8"), render(rows)
    if stored == fresh:
        print(f"matrices/kernels.toml agrees with the wheels ({len(chosen)} series read).")
        return 0
    changes = difflib.unified_diff(stored.splitlines(), fresh.splitlines(), "stored", "wheels", lineterm="")
    print("\n".join(changes))
    if not arguments.write:
        return 1
    write_atomically(KERNELS_FILE, fresh)
    print(f"Wrote {KERNELS_FILE}.")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except TfenvError as error:
        sys.exit("\n".join(filter(None, (f"error: {error}", error.context, f"hint: {error.hint}"))))
