"""This module describes the platforms that tfenv plans for, and the layout of an environment on each.

A platform goes by conda's name for it, such as `linux-64`. To support another, add a record to `_PLATFORMS`.
Every command imports this module, so it imports nothing slow.
"""

import sys
from functools import cache
from itertools import product
from pathlib import Path
from platform import machine as current_machine
from typing import NamedTuple

from packaging.version import Version

from tfenv.errors import BadRequest


# These are named tuples because defining a dataclass takes several times as long.
class OperatingSystem(NamedTuple):
    """An operating system, with the values that it gives to a requirement's marker."""

    name: str  # the first part of a platform's name
    sys_platform: str
    platform_system: str
    os_name: str
    scripts_folder: str = "bin"  # where an environment keeps the programs that its packages install
    spellings: tuple[str, ...] = ()  # what a user may call it, in letters and digits only


class Platform(NamedTuple):
    """An operating system on one kind of processor, with the name that each tool has for it."""

    name: str  # conda's, which is also rattler's `Subdir`
    system: OperatingSystem
    machine: str  # what `platform.machine()` returns there
    wheel_processor: str  # the end of a wheel's platform tag, as in `macosx_12_0_arm64` and `win_amd64`
    uv_platform: str  # for `--python-platform`; on Linux, fill in `{glibc_minor}`
    docker_platform: str | None = None  # None if it has no container images
    # What a user may put beside the system's name, in letters and digits only. An empty text makes this the
    # platform that the system's name alone stands for.
    processor_spellings: tuple[str, ...] = ()

    @property
    def marker(self) -> str:
        """The marker that holds on this platform and on no other."""
        return f"sys_platform == '{self.system.sys_platform}' and platform_machine == '{self.machine}'"

    @property
    def marker_values(self) -> dict[str, str]:
        """The values that this platform gives to the variables of a marker."""
        return {
            "sys_platform": self.system.sys_platform,
            "platform_system": self.system.platform_system,
            "os_name": self.system.os_name,
            "platform_machine": self.machine,
        }


LINUX = OperatingSystem(
    "linux",
    sys_platform="linux",
    platform_system="Linux",
    os_name="posix",
    spellings=("linux", "ubuntu", "debian", "manylinux", "unknownlinuxgnu"),
)
MACOS = OperatingSystem(
    "osx",
    sys_platform="darwin",
    platform_system="Darwin",
    os_name="posix",
    spellings=("osx", "mac", "macos", "macosx", "darwin", "apple", "appledarwin"),
)
WINDOWS = OperatingSystem(
    "win",
    sys_platform="win32",
    platform_system="Windows",
    os_name="nt",
    scripts_folder="Scripts",
    spellings=("win", "windows", "win10", "win11", "windows10", "windows11", "pcwindowsmsvc"),
)

_INTEL = ("64", "x64", "x8664", "amd64", "intel")
_ARM = ("arm", "arm64", "aarch64")

META_FOLDER = ".tfenv"  # in each environment, for tfenv's own files

_PLATFORMS = (
    Platform(
        "linux-64",
        LINUX,
        machine="x86_64",
        wheel_processor="x86_64",
        uv_platform="x86_64-manylinux_2_{glibc_minor}",
        docker_platform="linux/amd64",
        processor_spellings=("", "64bit", *_INTEL),
    ),
    Platform(
        "linux-aarch64",
        LINUX,
        machine="aarch64",
        wheel_processor="aarch64",
        uv_platform="aarch64-manylinux_2_{glibc_minor}",
        docker_platform="linux/arm64",
        processor_spellings=_ARM,
    ),
    Platform(
        "osx-64",
        MACOS,
        machine="x86_64",
        wheel_processor="x86_64",
        uv_platform="x86_64-apple-darwin",
        processor_spellings=_INTEL,
    ),
    Platform(
        "osx-arm64",
        MACOS,
        machine="arm64",
        wheel_processor="arm64",
        uv_platform="aarch64-apple-darwin",
        processor_spellings=("", "silicon", "m1", "m2", "m3", "m4", "m5", *_ARM),
    ),
    Platform(
        "win-64",
        WINDOWS,
        machine="AMD64",
        wheel_processor="amd64",
        uv_platform="x86_64-pc-windows-msvc",
        processor_spellings=("", "64bit", *_INTEL),
    ),
)
_PLATFORMS_BY_NAME = {platform.name: platform for platform in _PLATFORMS}

PLATFORMS = tuple(_PLATFORMS_BY_NAME)

# A user may name WSL2 as a platform. It installs Linux's packages, and uses the GPU driver of its Windows.
WSL = "wsl2"
WSL_PLATFORM = "linux-64"
_WSL_SPELLINGS = (WSL, "wsl")

# Old wheels name their glibc with one of these in place of `manylinux_2_17` and the like.
LEGACY_MANYLINUX_GLIBC = {"manylinux1": "2.5", "manylinux2010": "2.12", "manylinux2014": "2.17"}


def get_platform(name: str) -> Platform:
    """Return the record of one of `PLATFORMS`. Any other name raises KeyError."""
    return _PLATFORMS_BY_NAME[name]


def parse_platform(text: str) -> str:
    """Return the name of the platform that a user typed, in any spelling: one of `PLATFORMS`, or `WSL`."""
    name = find_platform_name(text)
    if name:
        return name
    raise BadRequest(
        f"TensorFlow is not available for a platform named {text!r}",
        context=f"The platforms are {', '.join(PLATFORMS)} and {WSL}.",
        hint=f"Use one of them, such as `--platform {_nearest_platform(text)}`.",
    )


def find_platform_name(text: str) -> str | None:
    """Return the platform that a text such as `win64` or `Linux/amd64` names, or None if it names none."""
    if text in _PLATFORMS_BY_NAME:
        return text
    return _names_by_spelling().get(_letters_and_digits(text))


def _nearest_platform(text: str) -> str:
    from difflib import get_close_matches  # only a refusal needs it

    names = _names_by_spelling()
    matches = get_close_matches(_letters_and_digits(text), names, n=1)
    return names[matches[0]] if matches else PLATFORMS[0]


@cache
def _names_by_spelling() -> dict[str, str]:
    """Map each spelling to its platform. The system and the processor may come in either order."""
    names = dict.fromkeys(_WSL_SPELLINGS, WSL)
    for platform in _PLATFORMS:
        for system, processor in product(platform.system.spellings, platform.processor_spellings):
            names[system + processor] = platform.name
            names[processor + system] = platform.name
    return names


def _letters_and_digits(text: str) -> str:
    return "".join(character for character in text.lower() if character.isalnum())


def parse_lock_platform(text: str) -> str:
    """Return the name that a lock has for the platform that a user typed. To a lock, WSL2 is Linux."""
    name = parse_platform(text)
    return WSL_PLATFORM if name == WSL else name


def current_platform() -> str:
    """Return the name of this machine's platform, which may be one that is not in `PLATFORMS`."""
    return platform_name(sys.platform, current_machine())


def platform_name(sys_platform: str, machine: str) -> str:
    """Return conda's name for a machine that has this `sys.platform` and `platform.machine()`."""
    system_names = {platform.system.sys_platform: platform.system.name for platform in _PLATFORMS}
    system = system_names.get(sys_platform, sys_platform)
    processor = machine.lower()
    if processor in ("x86_64", "amd64"):
        processor = "64"
    return f"{system}-{processor}"


def system_of(name: str) -> str:
    """Return the operating system in a platform's name, such as `linux`, `osx` or `win`."""
    return name.partition("-")[0]


def is_virtual_environment(prefix: Path) -> bool:
    """Tell whether the folder holds a virtual environment, and not a conda environment."""
    return (prefix / "pyvenv.cfg").exists()


def meta_dir_in(prefix: Path) -> Path:
    """Return the folder where the environment at this prefix keeps tfenv's own files."""
    return prefix / META_FOLDER


def scripts_dir_in(prefix: Path) -> Path:
    """Return the folder where the environment at this prefix keeps its packages' programs."""
    system = WINDOWS if sys.platform == "win32" else LINUX
    return prefix / system.scripts_folder


def interpreter_in(prefix: Path) -> Path:
    """Return the Python of the conda environment or virtual environment at this prefix."""
    if sys.platform != "win32":
        return scripts_dir_in(prefix) / "python"
    if is_virtual_environment(prefix):
        return scripts_dir_in(prefix) / "python.exe"
    return prefix / "python.exe"


def site_packages_in(prefix: Path, python: Version) -> Path:
    """Return the folder where the environment at this prefix keeps its Python packages."""
    if sys.platform == "win32":
        return prefix / "Lib" / "site-packages"
    return prefix / "lib" / f"python{python.major}.{python.minor}" / "site-packages"
