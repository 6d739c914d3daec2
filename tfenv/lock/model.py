"""A lock in memory, whichever format it is stored in."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote, urlsplit

from tfenv.request import Request
from tfenv.target import Target

DIRECT = "direct"  # in place of an index: the user named the file itself


@dataclass(frozen=True)
class Package:
    kind: Literal["conda", "wheel", "sdist", "git"]
    name: str
    version: str
    url: str  # never holds a credential
    sha256: str = ""  # empty only for git
    size: int | None = None
    md5: str = ""  # conda
    depends: tuple[str, ...] = ()  # conda
    index: str = ""  # the mirror that listed it, or DIRECT; empty for the default index or channel
    commit: str = ""  # git
    subdirectory: str = ""  # git, or a source archive

    @property
    def filename(self) -> str:
        return unquote(urlsplit(self.url).path.rpartition("/")[2])


@dataclass(frozen=True)
class PlatformLock:
    target: Target
    packages: tuple[Package, ...]  # with the pip back end, the conda ones are the base Python
    pins: tuple[str, ...] = ()  # constraints that a later `pip install` must obey

    @property
    def conda_packages(self) -> tuple[Package, ...]:
        return tuple(package for package in self.packages if package.kind == "conda")

    @property
    def python_packages(self) -> tuple[Package, ...]:
        return tuple(package for package in self.packages if package.kind != "conda")


@dataclass(frozen=True)
class Lock:
    """One file. Its platforms all have the same back end, which decides the format."""

    request: Request
    platforms: tuple[PlatformLock, ...]
