"""What `matrices/wheels.toml` should hold, given the index's lists of files."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date
from itertools import groupby

from packaging.version import Version

from tfenv.matrix.listing import WheelFile, rows_of
from tfenv.matrix.records import PLAIN_DISTRIBUTION, Build, Wheels

ListFiles = Callable[[str], list[WheelFile]]

# Where a platform's `tensorflow` wheel is a shell, it is only as good as the wheel that it requires.
BEHIND_SHELL = {
    "win-64": "tensorflow-intel",
    "linux-aarch64": "tensorflow-cpu-aws",
    "osx-arm64": "tensorflow-macos",
}
COMPILED_COMPANIONS = ("tensorflow-addons", "tensorflow-io", "tensorflow-text")

HEADER = """\
# Which wheels exist. `python scripts/audit.py --write` writes this file.
# "3.7-3.10 on 2.17" is the Pythons, and then the oldest glibc or macOS.
format = 1
source = "The package index's lists of files. Yanked files and pre-releases are left out."
"""


def tensorflow_rows(list_files: ListFiles, oldest: Version, gpu_series: Iterable[Version]) -> list[Wheels]:
    """`gpu_series` are those whose GPU build is `tensorflow-gpu`."""
    plain = [real for file in list_files(PLAIN_DISTRIBUTION) for real in _real_files(file, list_files)]
    separate = {series.release for series in gpu_series}
    gpu = [file for file in list_files("tensorflow-gpu") if file.version.release[:2] in separate]
    served = {file.version for file in plain if file.platform == "osx-arm64"}
    apple = [
        f for f in list_files("tensorflow-macos") if f.platform == "osx-arm64" and f.version not in served
    ]
    groups = {PLAIN_DISTRIBUTION: plain, "tensorflow-gpu": gpu, "tensorflow-macos": apple}
    rows = (row for name, files in groups.items() for row in rows_of(name, files, date.today()))
    return sorted((row for row in rows if row.version >= oldest), key=lambda row: row.version)


def companion_rows(list_files: ListFiles) -> list[Wheels]:
    return [row for name in COMPILED_COMPANIONS for row in rows_of(name, list_files(name), date.today())]


def render(wheels: Iterable[Wheels], companions: Iterable[Wheels]) -> str:
    tables = {"wheels": wheels, "companion_wheels": companions}
    return HEADER + "".join(
        f"\n{name} = [\n" + "".join(f"  {render_row(row)},\n" for row in rows) + "]\n"
        for name, rows in tables.items()
    )


def render_row(row: Wheels) -> str:
    builds = "".join(f', {name} = "{_render_build(build)}"' for name, build in row.platforms.items())
    return f'{{ name = "{row.distribution}", version = "{row.version}", uploaded = {row.uploaded}{builds} }}'


def _real_files(file: WheelFile, list_files: ListFiles) -> list[WheelFile]:
    if not file.is_shell:
        return [file]
    behind = list_files(BEHIND_SHELL[file.platform]) if file.platform in BEHIND_SHELL else []
    wanted = (Version(file.version.base_version), file.platform, file.python)
    return [
        replace(file, min_os=other.min_os)
        for other in behind
        if (other.version, other.platform, other.python) == wanted
    ]


def _render_build(build: Build) -> str:
    numbered = groupby(enumerate(build.pythons), key=lambda pair: pair[1].minor - pair[0])
    runs = [[python for _, python in run] for _, run in numbered]
    pythons = " ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)
    return f"{pythons} on {build.min_os}" if build.min_os else pythons
