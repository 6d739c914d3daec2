"""Whether a requirement's marker holds on a platform, judged with no help from this machine."""

from packaging.version import Version

from tfenv.platforms import system_of

_SYSTEMS = {
    "linux": {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"},
    "osx": {"sys_platform": "darwin", "platform_system": "Darwin", "os_name": "posix"},
    "win": {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"},
}
_MACHINES = {"linux-aarch64": "aarch64", "osx-arm64": "arm64", "win-64": "AMD64"}


def marker_holds(marker: str, platform: str, python: Version, extra: str = "") -> bool:
    """Evaluate a marker such as `sys_platform == "linux"`. An empty one always holds."""
    if not marker:
        return True
    from packaging.markers import Marker  # slow to import, and most requirements have no marker

    values = {
        **_SYSTEMS.get(system_of(platform), _SYSTEMS["linux"]),
        "platform_machine": _MACHINES.get(platform, "x86_64"),
        "platform_release": "",
        "platform_version": "",
        "python_version": str(python),
        "python_full_version": f"{python}.99",
        "implementation_version": f"{python}.99",
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "extra": extra,
    }
    try:
        return Marker(marker).evaluate(values)
    except (ValueError, KeyError):  # such as `os_name ~= "nt"`; the resolver has the last word
        return True
