"""This module reads the rows of `matrices/wheels.toml`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache

from packaging.version import Version

from tfenv.matrix.rows import Row, parse_version
from tfenv.platforms import PLATFORMS

_PYTHON_RANGE = re.compile(r"3\.(?P<first>\d\d?)(?:-3\.(?P<last>\d\d?))?")  # 3.7-3.10, or just 3.7


@dataclass(frozen=True)
class PlatformWheels:
    """The wheels that one version of a distribution has for one platform."""

    pythons: tuple[Version, ...]
    min_os: Version | None = None  # the oldest glibc or macOS that they run on


@dataclass(frozen=True)
class WheelSet:
    """All the wheels of one version of one distribution."""

    distribution: str
    version: Version
    uploaded: date
    platforms: Mapping[str, PlatformWheels]

    @classmethod
    def from_row(cls, row: Row) -> "WheelSet":
        """Read a row of any of the file's tables. It has a key for each platform that it serves."""
        platforms = {}
        for platform in PLATFORMS:
            if platform in row.values:
                platforms[platform] = row.required(platform, _parse_platform_wheels)
        return cls(
            distribution=row.required("name", str),
            version=row.required("version", parse_version),
            uploaded=row.day("uploaded"),
            platforms=platforms,
        )


@cache  # most rows repeat the text of the row before
def _parse_platform_wheels(text: str) -> PlatformWheels:
    """Read text such as `3.7-3.10 3.12 on 2.17`: the Pythons, and then the oldest glibc or macOS."""
    python_ranges, _, min_os = text.partition(" on ")
    minors: set[int] = set()
    for python_range in python_ranges.split():
        match = _PYTHON_RANGE.fullmatch(python_range)
        if not match:
            raise ValueError(text)
        first = int(match["first"])
        last = int(match["last"] or first)
        minors.update(range(first, last + 1))
    if not minors:
        raise ValueError(text)
    pythons = tuple(parse_version(f"3.{minor}") for minor in sorted(minors))
    return PlatformWheels(pythons, parse_version(min_os) if min_os else None)
