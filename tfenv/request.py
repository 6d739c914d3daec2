"""This module defines the request, which is where the pipeline starts."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

Device = Literal["gpu", "cpu"]
Backend = Literal["conda", "pip"]

# As in uv, this group is installed unasked. Every other group is installed only when the user names it.
DEFAULT_GROUP = "dev"


@dataclass(frozen=True)
class Group:
    """A named list of requirements that only some members of a team install, such as tools for testing."""

    name: str  # normalised, like a package's name
    packages: tuple[str, ...]


@dataclass(frozen=True)
class LocalPackage:
    """A package in a folder of the user's. It is installed as editable: Python imports it from there."""

    path: str  # with forward slashes, and relative to the project's folder; absolute if there is no project
    name: str = ""  # in a request, this is empty if only a build can tell the name
    extras: tuple[str, ...] = ()
    fingerprint: str = ""  # a hash of what the folder declares, such as its requirements and its scripts
    groups: tuple[str, ...] = ()  # the groups that need it, sorted; empty if every environment does


@dataclass(frozen=True)
class Request:
    """The environment that the user asks for, in their own spelling. The plan stage validates it.

    tfenv chooses whatever is left open. Locks store these fields.
    """

    tensorflow: str | None = None  # "2.8", "2.8.0", "latest" or a range; None is the newest that runs
    python: str | None = None  # "3.10" or a range
    device: Device | Literal["auto"] = "auto"
    backend: Backend | None = None
    platforms: tuple[str, ...] = ()  # none means the host's
    gpus: tuple[str, ...] = ()  # names or compute capabilities, in place of the host's cards
    driver: str | None = None  # the version of the NVIDIA driver, in place of the host's
    glibc: str | None = None  # the oldest version that the environment must run on
    packages: tuple[str, ...] = ()  # other requirements, such as "scipy>=1.7"
    as_of: date | None = None  # resolve everything as on this day
    allow_unsupported: bool = False  # turn a refusal about the hardware into a warning
    conda_packages: tuple[str, ...] = ()  # packages from conda-forge, such as "ffmpeg" or "gdal>=3.6"
    groups: tuple[Group, ...] = ()  # all of them are locked, whichever ones are installed
    local_packages: tuple[LocalPackage, ...] = ()
    prefer_date: date | None = None  # packages prefer their versions of this day; `as_of` wins over it
    macos: str | None = None  # the oldest version that the environment must run on

    @property
    def effective_prefer_date(self) -> date | None:
        """The day whose versions the packages prefer. There is none if `as_of` sets a hard limit."""
        return None if self.as_of else self.prefer_date
