"""This module defines a lock in memory, whichever format it is stored in."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from tfenv.request import LocalPackage, Request
from tfenv.target import Target

DIRECT = "direct"  # in place of an index: the user named the file itself


@dataclass(frozen=True)
class Package:
    """One exact file, or one git commit, to install."""

    kind: Literal["conda", "wheel", "sdist", "git"]
    name: str
    version: str
    url: str  # never holds a credential
    sha256: str = ""  # empty only for git
    size: int | None = None
    md5: str = ""  # a lock has it only for conda
    depends: tuple[str, ...] = ()  # only for conda
    index: str = ""  # the mirror that listed it, or DIRECT; empty for the default index or channel
    commit: str = ""  # only for git
    subdirectory: str = ""  # where the project lies in a git repository or a source archive
    groups: tuple[str, ...] = ()  # the groups that need it, sorted; empty if every environment does
    uploaded: date | None = field(default=None, compare=False)  # from the resolver; no lock stores it

    @property
    def filename(self) -> str:
        return unquote(urlsplit(self.url).path.rpartition("/")[2])

    @property
    def qualified_name(self) -> str:
        """A name that is unique on one platform: `conda/tzdata` and `pip/tzdata` are different packages."""
        if self.kind == "conda":
            return f"conda/{self.name}"
        return f"pip/{canonicalize_name(self.name)}"


@dataclass(frozen=True)
class PlatformLock:
    """Everything that an environment on one platform installs."""

    target: Target
    packages: tuple[Package, ...]  # with the pip back end, the conda ones go beside the base Python
    constraints: tuple[str, ...] = ()  # the pins and caps that a later `pip install` must obey
    local_packages: tuple[LocalPackage, ...] = ()  # each has its name; what they require is in `packages`
    small_wheel: Package | None = None  # `tensorflow-cpu`; tfenv installs it in place of `tensorflow`

    @property
    def tensorflow_wheel(self) -> Package | None:
        """The wheel of TensorFlow among `packages`."""
        wheels = (package for package in self.packages if package.kind == "wheel")
        return next((wheel for wheel in wheels if wheel.name == self.target.distribution), None)

    @property
    def packages_to_fetch(self) -> tuple[Package, ...]:
        """The files that tfenv downloads and installs. Other tools install `packages`."""
        if self.small_wheel is None:
            return self.packages
        replaced = self.tensorflow_wheel
        return tuple(self.small_wheel if package is replaced else package for package in self.packages)

    @property
    def conda_packages(self) -> tuple[Package, ...]:
        return tuple(package for package in self.packages if package.kind == "conda")

    @property
    def python_packages(self) -> tuple[Package, ...]:
        return tuple(package for package in self.packages if package.kind != "conda")

    @property
    def group_names(self) -> tuple[str, ...]:
        """The groups that add a package on this platform, in alphabetical order."""
        names = {group for package in self.packages for group in package.groups}
        names |= {group for local in self.local_packages for group in local.groups}
        return tuple(sorted(names))

    def with_groups(self, chosen_groups: Collection[str]) -> "PlatformLock":
        """Return this lock without the packages and folders that only other groups need."""

        def is_chosen(package: Package | LocalPackage) -> bool:
            return not package.groups or any(group in chosen_groups for group in package.groups)

        return replace(
            self,
            packages=tuple(filter(is_chosen, self.packages)),
            local_packages=tuple(filter(is_chosen, self.local_packages)),
        )


@dataclass(frozen=True)
class Lock:
    """The content of one lock file. Its platforms all have the same back end, which decides the format."""

    request: Request
    platforms: tuple[PlatformLock, ...]

    @property
    def platform_names(self) -> tuple[str, ...]:
        return tuple(platform_lock.target.platform for platform_lock in self.platforms)

    def find_platform(self, name: str) -> PlatformLock | None:
        """Return the part for this platform, or None if the lock does not cover it."""
        for platform_lock in self.platforms:
            if platform_lock.target.platform == name:
                return platform_lock
        return None


def sort_packages(packages: Iterable[Package]) -> tuple[Package, ...]:
    """Put packages in the order that every lock has, so that equal locks compare equal."""
    return tuple(sorted(packages, key=lambda package: package.qualified_name))


def archive_kind(url: str) -> Literal["wheel", "sdist"]:
    """Tell from its address whether a Python package's file is a wheel or a source archive."""
    address, _, _query = url.partition("?")
    return "wheel" if address.endswith(".whl") else "sdist"


def is_newer_version(version: str, other: str) -> bool:
    """Tell whether a version is newer than another. It is not if the two cannot be compared."""
    try:
        return Version(version) > Version(other)
    except InvalidVersion:  # conda allows versions that pip cannot compare
        return False


def versions_by_name(packages: Iterable[Package]) -> dict[str, str]:
    """Return each package's version by its normalised name. Of two with one name, the later counts."""
    return {canonicalize_name(package.name): package.version for package in packages}
