"""The download cache: a folder for each package, named after its hash."""

import hashlib
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tfenv.cache.tree import seal_of
from tfenv.lock.model import Package, PlatformLock
from tfenv.target import Target
from tfenv.util.files import long_path
from tfenv.util.paths import cache_dir

ENTRY_NAME = re.compile(r"(?P<name>[\w.+-]+)@(?P<version>[\w.+-]+)@[0-9a-f]{20}")


def packages_dir() -> Path:
    """The number in the name is the version of the layout."""
    return cache_dir() / "packages-v1"


def python_tag(target: Target) -> str:
    return f"cp{target.python.major}{target.python.minor}"


@dataclass(frozen=True)
class Entry:
    """Where one locked package lies in the cache, in each of its forms."""

    package: Package
    target: Target

    @cached_property
    def name(self) -> str:
        package = self.package
        source = (package.commit or package.sha256).lower() + package.subdirectory
        # Hashed again, so that every digit counts although the name is short.
        key = hashlib.sha256(source.encode()).hexdigest()[:20]
        return f"{_plain(package.name.lower())}@{_plain(package.version)}@{key}"

    @cached_property
    def folder(self) -> Path:
        return long_path(packages_dir()) / self.name

    @property
    def label(self) -> str:
        return f"{self.package.name} {self.package.version}"

    @property
    def is_source(self) -> bool:
        return self.package.kind in ("sdist", "git")

    @cached_property
    def archive(self) -> Path:
        """It gets this name only after its hash has been checked."""
        return self.folder / _plain(self.package.filename)

    @property
    def partial(self) -> Path:
        return self.folder / "download.part"

    @property
    def built(self) -> Path:
        """The folder of the wheel that was built from a source package."""
        return self.folder / f"built-{python_tag(self.target)}-{self.target.platform}"

    @cached_property
    def unpacked(self) -> Path:
        if self.package.kind == "conda":  # name-version-build, where rattler looks for it
            return self.folder / "conda" / re.sub(r"\.(conda|tar\.bz2)$", "", self.archive.name)
        return self.folder / (f"files-{self.built.name}" if self.is_source else "files")

    @property
    def bytecode(self) -> Path:
        platform = f"-{self.target.platform}" if self.is_source else ""
        return self.folder / f"bytecode-{python_tag(self.target)}{platform}"

    @property
    def is_fetched(self) -> bool:
        """At a glance. Whether it is intact shows when it is used."""
        has = os.path.isfile  # Path.is_file may raise
        return has(self.archive) or has(seal_of(self.unpacked)) or has(seal_of(self.built))

    @property
    def missing_bytes(self) -> int:
        if self.is_fetched:
            return 0
        try:
            begun = self.partial.stat().st_size
        except OSError:
            begun = 0
        return max((self.package.size or 0) - begun, 0)


def entries_of(locked: PlatformLock) -> list[Entry]:
    return [Entry(package, locked.target) for package in locked.packages]


def missing_bytes(locked: PlatformLock) -> int:
    """How much is still to be downloaded."""
    return sum(entry.missing_bytes for entry in entries_of(locked))


def _plain(text: str) -> str:
    """A lock's text as one harmless file name."""
    return re.sub(r"[^A-Za-z0-9_.+-]|^\.", "_", text)[-120:] or "_"
