"""This module says which wheels install on a target, without asking the machine that it runs on."""

from functools import cache

from packaging import tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from tfenv.platforms import LEGACY_MANYLINUX_GLIBC, LINUX, MACOS, WINDOWS, get_platform, system_of
from tfenv.target import Target

_DEFAULT_OLDEST_OS = {LINUX.name: Version("2.17"), MACOS.name: Version("12.0"), WINDOWS.name: Version("10")}

# glibc's versions are all 2.x, so these are the x.
_OLDEST_GLIBC_MINOR = 5  # the first manylinux standard needs glibc 2.5
_NEWEST_GLIBC_MINOR = 99  # keeps the list of tags short, whatever number a user gives
_GLIBC_MINORS_KNOWN_TO_UV = (17, 28, *range(31, 41))


def oldest_os_version(target: Target) -> Version:
    """Return the oldest glibc, macOS or Windows that the target's packages must run on."""
    return target.min_os or _DEFAULT_OLDEST_OS[system_of(target.platform)]


def wheel_rank(filename: str, target: Target) -> int | None:
    """Return how well a wheel suits a target, where lower is better, or None if it does not install there."""
    try:
        _name, _version, _build, wheel_tags = parse_wheel_filename(filename)
    except InvalidWheelFilename:
        return None
    ranks = _rank_by_tag(target)
    return min((ranks[tag] for tag in wheel_tags if tag in ranks), default=None)


def uv_platform(target: Target) -> str:
    """Return the target as uv's `--python-platform` names it.

    uv knows only some versions of glibc. It gets the next one up, and `wheel_rank` then checks its choice.
    """
    wanted_minor = oldest_os_version(target).minor
    new_enough = [minor for minor in _GLIBC_MINORS_KNOWN_TO_UV if minor >= wanted_minor]
    glibc_minor = min(new_enough, default=max(_GLIBC_MINORS_KNOWN_TO_UV))
    return get_platform(target.platform).uv_platform.format(glibc_minor=glibc_minor)


@cache
def _rank_by_tag(target: Target) -> dict[tags.Tag, int]:
    python = (target.python.major, target.python.minor)
    interpreter = f"cp{target.python.major}{target.python.minor}"
    abi = f"{interpreter}m" if python < (3, 8) else interpreter
    platforms = _platform_tags(target)
    best_first = [
        *tags.cpython_tags(python, [abi], platforms),
        *tags.compatible_tags(python, interpreter, platforms),
    ]
    return {tag: rank for rank, tag in enumerate(best_first)}


def _platform_tags(target: Target) -> list[str]:
    """Return the platform tags that the target accepts, best first."""
    platform = get_platform(target.platform)
    os_version = oldest_os_version(target)
    if platform.system == WINDOWS:
        return [f"win_{platform.wheel_processor}"]
    if platform.system == MACOS:
        return list(tags.mac_platforms((os_version.major, os_version.minor), platform.wheel_processor))
    return [f"{prefix}_{platform.wheel_processor}" for prefix in _linux_tag_prefixes(os_version)]


def _linux_tag_prefixes(glibc: Version) -> list[str]:
    newest_minor = min(glibc.minor, _NEWEST_GLIBC_MINOR)
    prefixes = []
    for minor in reversed(range(_OLDEST_GLIBC_MINOR, newest_minor + 1)):
        prefixes.append(f"manylinux_2_{minor}")
        prefixes += [name for name, version in LEGACY_MANYLINUX_GLIBC.items() if version == f"2.{minor}"]
    return [*prefixes, "linux"]
