"""Turns an index's list of files into rows of wheels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from tfenv.matrix.records import Build, Wheels
from tfenv.platforms import PLATFORMS

# A wheel this small only requires the distribution that holds the platform's real build.
SHELL_BYTES = 100_000

_OLD_MANYLINUX = {"manylinux1": "2.5", "manylinux2010": "2.12", "manylinux2014": "2.17"}
_PROCESSORS = {"x86_64": "64", "intel": "64", "aarch64": "aarch64", "arm64": "arm64"}


@dataclass(frozen=True)
class WheelFile:
    version: Version
    platform: str
    python: Version
    min_os: Version | None
    url: str
    size: int | None = None
    uploaded: date | None = None

    @property
    def is_shell(self) -> bool:
        return self.size is not None and self.size < SHELL_BYTES


def wheel_files(filename: str, url: str, size: int | None, uploaded: date | None) -> list[WheelFile]:
    """One entry for each platform and CPython 3 that a final release's wheel serves."""
    try:
        _, version, _, tags = parse_wheel_filename(filename)
    except (InvalidWheelFilename, ValueError):
        return []
    found = set()
    for tag in () if version.is_prerelease else tags:
        python = re.fullmatch(r"cp3(\d\d?)", tag.interpreter)
        platform, min_os = _platform_of(tag.platform)
        if python and platform in PLATFORMS and not tag.abi.endswith("t"):
            found.add(WheelFile(version, platform, Version(f"3.{python[1]}"), min_os, url, size, uploaded))
    return list(found)


def rows_of(distribution: str, files: Iterable[WheelFile], unknown_day: date) -> list[Wheels]:
    by_version: dict[Version, list[WheelFile]] = {}
    for file in files:
        by_version.setdefault(file.version, []).append(file)
    return [
        Wheels(
            distribution,
            version,
            min((file.uploaded for file in group if file.uploaded), default=unknown_day),
            {name: _build(own) for name in PLATFORMS if (own := [f for f in group if f.platform == name])},
        )
        for version, group in sorted(by_version.items())
    ]


def _build(files: Sequence[WheelFile]) -> Build:
    oldest: dict[Version, Version] = {}
    for file in files:
        if file.min_os:
            oldest[file.python] = min(file.min_os, oldest.get(file.python, file.min_os))
    return Build(tuple(sorted({file.python for file in files})), max(oldest.values(), default=None))


def _platform_of(tag: str) -> tuple[str, Version | None]:
    if tag == "win_amd64":
        return "win-64", None
    parts = re.fullmatch(r"(manylinux\d*|macosx)(?:_(\d{1,3})_(\d{1,3}))?_(x86_64|intel|aarch64|arm64)", tag)
    min_os = parts and (f"{parts[2]}.{parts[3]}" if parts[2] else _OLD_MANYLINUX.get(parts[1]))
    if not parts or not min_os:
        return "", None
    return f"{'osx' if parts[1] == 'macosx' else 'linux'}-{_PROCESSORS[parts[4]]}", Version(min_os)
