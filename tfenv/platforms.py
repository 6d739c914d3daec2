"""The platforms that tfenv plans for, by conda's names, and how an environment is laid out on each."""

import platform
import sys
from pathlib import Path

from packaging.version import Version

PLATFORMS = ("linux-64", "linux-aarch64", "osx-64", "osx-arm64", "win-64")

_SYSTEMS = {"win32": "win", "darwin": "osx"}
_PROCESSORS = {"x86_64": "64", "amd64": "64"}


def current_platform() -> str:
    """This machine's name in conda's spelling. It may be one that is not in `PLATFORMS`."""
    return platform_name(sys.platform, platform.machine())


def platform_name(system: str, machine: str) -> str:
    """From a machine's `sys.platform` and `platform.machine()`."""
    return f"{_SYSTEMS.get(system, system)}-{_PROCESSORS.get(machine.lower(), machine.lower())}"


def system_of(name: str) -> str:
    """`linux`, `osx` or `win`."""
    return name.partition("-")[0]


def interpreter_in(prefix: Path) -> Path:
    """The Python of the conda environment or virtual environment at this prefix."""
    if sys.platform != "win32":
        return prefix / "bin" / "python"
    return prefix / "Scripts" / "python.exe" if (prefix / "pyvenv.cfg").exists() else prefix / "python.exe"


def site_packages_in(prefix: Path, python: Version) -> Path:
    if sys.platform == "win32":
        return prefix / "Lib" / "site-packages"
    return prefix / "lib" / f"python{python.major}.{python.minor}" / "site-packages"
