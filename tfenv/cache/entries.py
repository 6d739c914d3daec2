"""This module says where each package lies in the cache.

The layout is a stored format, since one cache can serve several releases of tfenv:

    packages-v1/NAME@VERSION@KEY/
        ARCHIVE                      the download, if it is kept; `download.part` until its hash is checked
        files/                       a wheel, unpacked
        conda/NAME-VERSION-BUILD/    a conda package, unpacked
        built-cp311-PLATFORM/        the wheel that was built from a source package
        files-built-cp311-PLATFORM/  that wheel, unpacked
        bytecode-cp311/              the compiled modules; `-PLATFORM` is added for a source package
        compiled-against-numpy       if this file is there, `-numpy1.19` or the like follows PLATFORM

Beside each folder is its seal (see `tree`), and beside unpacked files their checksums (see `restoring`).
"""

import hashlib
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tfenv.cache.tree import seal_path
from tfenv.lock.model import Package, PlatformLock, versions_by_name
from tfenv.target import Target
from tfenv.util.files import long_path
from tfenv.util.paths import cache_dir

# Matches `six@1.17.0@271a413bd339c5709fdc`.
ENTRY_NAME = re.compile(r"(?P<name>[\w.+-]+)@(?P<version>[\w.+-]+)@[0-9a-f]{20}")

_KEY_DIGITS = 20
_LONGEST_FILE_NAME = 120
# Matches the `/` of `a/b`, and the first dot of `..`.
_UNSAFE_CHARACTER = re.compile(r"[^A-Za-z0-9_.+-]|^\.")
# Matches the end of `zlib-1.3-0.conda` or `zlib-1.3-0.tar.bz2`.
_CONDA_SUFFIX = re.compile(r"\.(conda|tar\.bz2)$")


def packages_dir() -> Path:
    """Return the folder that holds every entry. The number in its name is the version of the layout."""
    return cache_dir() / "packages-v1"


@dataclass(frozen=True)
class CacheEntry:
    """The place of one locked package in the cache, in each of its forms. None of them need exist yet."""

    package: Package
    target: Target
    numpy: str = ""  # the version that the lock has as a wheel or a conda package, if any

    @cached_property
    def name(self) -> str:
        """The name of the entry's folder."""
        package = self.package
        identity = (package.commit or package.sha256).lower() + package.subdirectory
        # It is hashed again, so that every digit of it counts although the key is short.
        key = hashlib.sha256(identity.encode()).hexdigest()[:_KEY_DIGITS]
        return f"{_safe_file_name(package.name.lower())}@{_safe_file_name(package.version)}@{key}"

    @property
    def label(self) -> str:
        """The package's name and version, for messages."""
        return f"{self.package.name} {self.package.version}"

    @property
    def is_conda(self) -> bool:
        """Whether it is a conda package. Any other kind is installed as a wheel."""
        return self.package.kind == "conda"

    @property
    def is_source(self) -> bool:
        """Whether it must be built into a wheel before it can be installed."""
        return self.package.kind in ("sdist", "git")

    @cached_property
    def folder(self) -> Path:
        """The folder that holds all the package's forms."""
        return long_path(packages_dir()) / self.name

    @cached_property
    def archive(self) -> Path:
        """The downloaded file. It gets this name only after its hash has been checked."""
        return self.folder / _safe_file_name(self.package.filename)

    @property
    def partial_download(self) -> Path:
        """The file that a download writes to, and resumes from."""
        return self.folder / "download.part"

    @property
    def built_wheel_folder(self) -> Path:
        """The folder of the wheel that was built from a source package."""
        return self.folder / f"built-{self._build_tag}"

    @property
    def numpy_marker(self) -> Path:
        """The file whose presence shows that a source package is compiled against NumPy."""
        return self.folder / "compiled-against-numpy"

    @property
    def unpacked_folder(self) -> Path:
        """The folder of the files that environments link to."""
        if self.is_conda:
            # rattler looks for a folder that is named after the archive.
            return self.folder / "conda" / _CONDA_SUFFIX.sub("", self.archive.name)
        if self.is_source:
            return self.folder / f"files-{self.built_wheel_folder.name}"
        return self.folder / "files"

    @property
    def bytecode_folder(self) -> Path:
        """The folder of the package's modules, compiled for the target's Python."""
        if self.is_source:
            return self.folder / f"bytecode-{self._build_tag}"
        return self.folder / f"bytecode-{self._python_tag}"

    @property
    def is_fetched(self) -> bool:
        """Whether the cache has the package in any form. Damage shows only when that form is used."""
        forms = (self.archive, seal_path(self.unpacked_folder), seal_path(self.built_wheel_folder))
        return any(os.path.isfile(path) for path in forms)  # noqa: PTH113 - Path.is_file can raise

    @property
    def has_archive(self) -> bool:
        """Whether the cache has the downloaded file itself."""
        return os.path.isfile(self.archive)  # noqa: PTH113 - as above

    @property
    def partial_bytes(self) -> int:
        """The size of an unfinished download, or 0 if there is none."""
        try:
            return self.partial_download.stat().st_size
        except OSError:
            return 0

    @property
    def missing_bytes(self) -> int:
        """How much of the package is still to be downloaded."""
        return 0 if self.is_fetched else self.missing_archive_bytes

    @property
    def missing_archive_bytes(self) -> int:
        """How much is still to be downloaded for the cache to have the archive itself."""
        if self.has_archive:
            return 0
        return max(self.archive_bytes - self.partial_bytes, 0)

    @property
    def archive_bytes(self) -> int:
        """The size of the archive, or 0 if the lock does not give it."""
        return self.package.size or 0

    @property
    def _build_tag(self) -> str:
        tag = f"{self._python_tag}-{self.target.platform}"
        if self.is_source and self.numpy and os.path.isfile(self.numpy_marker):  # noqa: PTH113 - as above
            series = ".".join(self.numpy.split(".")[:2])
            return f"{tag}-numpy{_safe_file_name(series)}"
        return tag

    @property
    def _python_tag(self) -> str:
        return f"cp{self.target.python.major}{self.target.python.minor}"


def cache_entries(platform_lock: PlatformLock) -> list[CacheEntry]:
    """Return the entry of each package in a lock."""
    binaries = [package for package in platform_lock.packages if package.kind in ("conda", "wheel")]
    numpy = versions_by_name(binaries).get("numpy", "")
    return [CacheEntry(package, platform_lock.target, numpy) for package in platform_lock.packages_to_fetch]


def missing_bytes(platform_lock: PlatformLock) -> int:
    """Return how much of a lock is still to be downloaded."""
    return sum(entry.missing_bytes for entry in cache_entries(platform_lock))


def missing_archive_bytes(platform_lock: PlatformLock) -> int:
    """Return how much is still to be downloaded for the cache to have every archive of a lock."""
    return sum(entry.missing_archive_bytes for entry in cache_entries(platform_lock))


def _safe_file_name(text: str) -> str:
    """Turn text from a lock into one harmless file name."""
    return _UNSAFE_CHARACTER.sub("_", text)[-_LONGEST_FILE_NAME:] or "_"
