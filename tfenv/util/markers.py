"""This module tells whether a requirement's marker holds on a platform, which need not be this machine's."""

from packaging.version import Version

from tfenv.platforms import PLATFORMS, Platform, get_platform, system_of

_DEFAULT_PLATFORM = "linux-64"


def marker_holds(marker: str, platform: str, python: Version, extra: str = "") -> bool:
    """Evaluate a marker such as `sys_platform == "linux"`. An empty one always holds."""
    if not marker:
        return True
    from packaging.markers import Marker  # slow to import, and most requirements have no marker

    newest_patch = f"{python}.99"
    # Every variable is set, since `packaging` would take a missing one from this machine.
    values = {
        **_find_nearest_platform(platform).marker_values,
        "platform_release": "",
        "platform_version": "",
        "python_version": str(python),
        "python_full_version": newest_patch,
        "implementation_version": newest_patch,
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "extra": extra,
    }
    try:
        return Marker(marker).evaluate(values)
    except (ValueError, KeyError):  # such as `os_name ~= "nt"`; the resolver has the last word
        return True


def _find_nearest_platform(name: str) -> Platform:
    """Return the platform of this name. For one that tfenv does not know, return another of its system."""
    if name in PLATFORMS:
        return get_platform(name)
    for known_name in PLATFORMS:
        if system_of(known_name) == system_of(name):
            return get_platform(known_name)
    return get_platform(_DEFAULT_PLATFORM)
