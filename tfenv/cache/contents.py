"""This module lists what the cache holds, and measures the disk space that it takes."""

# pathlib is slow over a whole cache.
# ruff: noqa: PTH112, PTH118

import os
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name

from tfenv.cache.entries import ENTRY_NAME, packages_dir
from tfenv.lock.held_downloads import DOWNLOADS_FOLDER
from tfenv.util.files import long_path
from tfenv.util.paths import cache_dir

SOLVED_LOCKS_FOLDER = "locks-v1"
UV_FOLDER = "uv"

# The folders that solving writes to, each with the names that it writes there. The user may have pointed
# TFENV_CACHE_DIR at a folder that holds other things too, so only these names are tfenv's to delete.
SOLVER_FOLDERS = {
    SOLVED_LOCKS_FOLDER: re.compile(r"[0-9a-f]{32}\..+"),  # a key, and then `.pylock.toml`
    "repodata": re.compile(r"[0-9a-f]{8,}\..+|[\w-]+-v\d+"),  # `1a2b3c4d.json`, `shards-v1`
    "builds-v1": re.compile(r"python-3\.\d+-[\w-]+|metadata-[0-9a-f]{16}"),  # `python-3.7-linux-64`
    DOWNLOADS_FOLDER: re.compile(r"[0-9a-f]{64}(\.json|\.part)?"),
    UV_FOLDER: re.compile(r"[\w-]+-v\d+|CACHEDIR\.TAG|\.(lock|gitignore|git|tmp.*)"),  # `wheels-v5`
}


@dataclass(frozen=True)
class DiskUsage:
    """The bytes that a part of the cache takes."""

    size: int = 0
    linked: int = 0  # the part that has a hard link elsewhere, so that deleting it frees nothing

    def __add__(self, other: "DiskUsage") -> "DiskUsage":
        return DiskUsage(self.size + other.size, self.linked + other.linked)

    @property
    def freeable(self) -> int:
        """The bytes that deleting it frees. It is less where environments hold clones of the files."""
        return self.size - self.linked


@dataclass(frozen=True)
class CachedPackage:
    """A package that was found in the cache."""

    name: str
    version: str
    folder: Path
    is_locked: bool = False  # whether the lock of a known environment has it

    @cached_property
    def usage(self) -> DiskUsage:
        """The space that it takes. Measuring that is slow, so it waits until it is asked for."""
        return measure_paths([self.folder])

    @property
    def is_used(self) -> bool:
        """Whether an environment has it. Only a hard link shows that for one that tfenv does not know."""
        return self.is_locked or self.usage.linked > 0


def list_cached_packages(
    patterns: Sequence[str] = (), locked_entries: Container[str] = ()
) -> list[CachedPackage]:
    """Return the packages that match any of the patterns, or all of them if there is no pattern.

    `locked_entries` has the names of the entries that the known environments' locks have.
    """
    packages = []
    for folder in sorted(long_path(packages_dir()).glob("*@*")):
        match = ENTRY_NAME.fullmatch(folder.name)
        if not match:
            continue
        name, version = match["name"], match["version"]
        if not patterns or any(matches_pattern(name, version, pattern) for pattern in patterns):
            packages.append(CachedPackage(name, version, folder, is_locked=folder.name in locked_entries))
    return packages


def matches_pattern(name: str, version: str, pattern: str) -> bool:
    """Tell whether a package matches `NAME` or `NAME==VERSION`, in which `*` stands for any text."""
    name_pattern, _, version_pattern = pattern.partition("==")
    if not fnmatchcase(canonicalize_name(name), canonicalize_name(name_pattern.strip())):
        return False
    return fnmatchcase(version, version_pattern.strip() or "*")


def list_solver_files(folder_name: str) -> list[Path]:
    """Return the files and folders that solving has written to one of `SOLVER_FOLDERS`."""
    own_name = SOLVER_FOLDERS[folder_name]
    return [path for path in (cache_dir() / folder_name).glob("*") if own_name.fullmatch(path.name)]


def measure_solver_files() -> DiskUsage:
    """Return the space taken by what solving keeps: indexes, package metadata, and the locks it found."""
    return measure_paths(path for folder_name in SOLVER_FOLDERS for path in list_solver_files(folder_name))


def measure_paths(paths: Iterable[Path]) -> DiskUsage:
    """Return the space that these files and folders take together."""
    size = linked = 0
    for path in paths:
        for file in _files_at(path):
            try:
                status = os.lstat(file)
            except OSError:
                continue  # a running install has just replaced it
            size += status.st_size
            if status.st_nlink > 1:
                linked += status.st_size
    return DiskUsage(size, linked)


def _files_at(path: Path) -> Iterator[str]:
    """Yield every file below a folder, or the path itself if it is not a folder."""
    if not os.path.isdir(path):
        yield str(path)
        return
    for folder, _subfolders, names in os.walk(path):
        for name in names:
            yield os.path.join(folder, name)
