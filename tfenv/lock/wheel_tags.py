"""Which wheels install on a target, judged with no help from this machine."""

from functools import cache

from packaging import tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from tfenv.platforms import system_of
from tfenv.target import Target

_PROCESSORS = {"linux-64": "x86_64", "linux-aarch64": "aarch64", "osx-64": "x86_64", "osx-arm64": "arm64"}
_DEFAULT_MIN_OS = {"linux": Version("2.17"), "osx": Version("12.0"), "win": Version("10")}
_OLD_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
_UV_GLIBC_MINORS = (17, 28, *range(31, 41))


def min_os(target: Target) -> Version:
    return target.min_os or _DEFAULT_MIN_OS[system_of(target.platform)]


def wheel_rank(filename: str, target: Target) -> int | None:
    """Lower is better; None means that the file does not install there."""
    try:
        offered = parse_wheel_filename(filename)[3]
    except InvalidWheelFilename:
        return None
    ranks = _ranks(target)
    return min((ranks[tag] for tag in offered if tag in ranks), default=None)


def uv_platform(target: Target) -> str:
    """uv knows only some glibc versions. It gets the next one up, and `wheel_rank` has the last word."""
    system = system_of(target.platform)
    if system == "win":
        return "x86_64-pc-windows-msvc"
    processor = _PROCESSORS[target.platform].replace("arm64", "aarch64")
    if system == "osx":
        return f"{processor}-apple-darwin"
    minor = next((minor for minor in _UV_GLIBC_MINORS if minor >= min_os(target).minor), _UV_GLIBC_MINORS[-1])
    return f"{processor}-manylinux_2_{minor}"


@cache
def _ranks(target: Target) -> dict[tags.Tag, int]:
    python = (target.python.major, target.python.minor)
    name = f"cp{python[0]}{python[1]}"
    platforms = _platform_tags(target)
    ordered = [
        *tags.cpython_tags(python, [f"{name}m" if python < (3, 8) else name], platforms),
        *tags.compatible_tags(python, name, platforms),
    ]
    return {tag: rank for rank, tag in enumerate(ordered)}


def _platform_tags(target: Target) -> list[str]:
    system, oldest = system_of(target.platform), min_os(target)
    if system == "win":
        return ["win_amd64"]
    processor = _PROCESSORS[target.platform]
    if system == "osx":
        return list(tags.mac_platforms((oldest.major, oldest.minor), processor))
    minors = range(min(oldest.minor, 99), 4, -1)
    names = (name for minor in minors for name in (f"manylinux_2_{minor}", _OLD_MANYLINUX.get(minor)) if name)
    return [f"{name}_{processor}" for name in (*names, "linux")]
