"""This module turns the names of wheel files, as an index lists them, into the matrix's sets of wheels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from tfenv.matrix.records import PlatformWheels, WheelSet
from tfenv.platforms import (
    LEGACY_MANYLINUX_GLIBC,
    LINUX,
    MACOS,
    PLATFORMS,
    WINDOWS,
    OperatingSystem,
    get_platform,
)

# A wheel smaller than this holds no build. It is a shell that requires the distribution that has one.
_MAX_SHELL_BYTES = 100_000

_CPYTHON_TAG = re.compile(r"cp3(?P<minor>\d\d?)")  # cp310
# win_amd64, manylinux2014_x86_64, manylinux_2_17_aarch64, macosx_12_0_arm64
_PLATFORM_TAG = re.compile(
    r"(?P<prefix>win|manylinux\d*|macosx)(?:_(?P<major>\d{1,3})_(?P<minor>\d{1,3}))?_(?P<processor>\w+)"
)
_PROCESSOR_ALIASES = {"intel": "x86_64"}  # old macOS wheels held both 32-bit and 64-bit code


@dataclass(frozen=True)
class WheelFile:
    """A wheel on an index, as it serves one Python on one platform."""

    version: Version
    platform: str
    python: Version
    min_os: Version | None  # the oldest glibc or macOS that it runs on
    url: str
    size: int | None = None
    uploaded: date | None = None

    @property
    def is_shell(self) -> bool:
        """Whether it holds no build of its own, and only requires another distribution."""
        return self.size is not None and self.size < _MAX_SHELL_BYTES


def parse_wheel_file(filename: str, url: str, size: int | None, uploaded: date | None) -> list[WheelFile]:
    """Return a record for each platform and CPython that a file serves.

    There is none for a file that is not a wheel, for a pre-release, or for a free-threaded Python.
    """
    try:
        _name, version, _build, tags = parse_wheel_filename(filename)
    except ValueError:
        return []
    if version.is_prerelease:
        return []

    files = set()
    for tag in tags:
        cpython = _CPYTHON_TAG.fullmatch(tag.interpreter)
        platform, min_os = parse_platform_tag(tag.platform)
        is_free_threaded = tag.abi.endswith("t")
        if cpython and platform and not is_free_threaded:
            python = Version(f"3.{cpython['minor']}")
            files.add(WheelFile(version, platform, python, min_os, url=url, size=size, uploaded=uploaded))
    return list(files)


def group_wheel_files(distribution: str, files: Iterable[WheelFile], unknown_day: date) -> list[WheelSet]:
    """Group files into one set for each version, oldest first. A set with no date gets `unknown_day`."""
    files_by_version: dict[Version, list[WheelFile]] = {}
    for file in files:
        files_by_version.setdefault(file.version, []).append(file)

    wheel_sets = []
    for version, version_files in sorted(files_by_version.items()):
        upload_days = [file.uploaded for file in version_files if file.uploaded]
        first_upload = min(upload_days, default=unknown_day)
        wheel_sets.append(WheelSet(distribution, version, first_upload, _group_by_platform(version_files)))
    return wheel_sets


def _group_by_platform(files: Sequence[WheelFile]) -> dict[str, PlatformWheels]:
    platforms = {}
    for platform in PLATFORMS:
        platform_files = [file for file in files if file.platform == platform]
        if platform_files:
            pythons = sorted({file.python for file in platform_files})
            platforms[platform] = PlatformWheels(tuple(pythons), _oldest_os_for_all_pythons(platform_files))
    return platforms


def _oldest_os_for_all_pythons(files: Sequence[WheelFile]) -> Version | None:
    """Return the oldest glibc or macOS on which each of these files' Pythons has a wheel that runs."""
    min_os_by_python: dict[Version, list[Version]] = {}
    for file in files:
        if file.min_os:
            min_os_by_python.setdefault(file.python, []).append(file.min_os)
    oldest_for_each_python = [min(versions) for versions in min_os_by_python.values()]
    return max(oldest_for_each_python, default=None)


def parse_platform_tag(tag: str) -> tuple[str | None, Version | None]:
    """Return the platform that a wheel's tag names, if tfenv knows it, and its oldest glibc or macOS."""
    match = _PLATFORM_TAG.fullmatch(tag)
    if not match:
        return None, None
    prefix = match["prefix"]
    if prefix == "win":
        return _find_platform(WINDOWS, tag.removeprefix("win_")), None

    if match["major"]:
        min_os = f"{match['major']}.{match['minor']}"
    elif prefix in LEGACY_MANYLINUX_GLIBC:
        min_os = LEGACY_MANYLINUX_GLIBC[prefix]
    else:
        return None, None
    system = MACOS if prefix == "macosx" else LINUX
    return _find_platform(system, match["processor"]), Version(min_os)


def _find_platform(system: OperatingSystem, processor: str) -> str | None:
    processor = _PROCESSOR_ALIASES.get(processor, processor)
    for name in PLATFORMS:
        platform = get_platform(name)
        if platform.system == system and platform.wheel_processor == processor:
            return name
    return None
