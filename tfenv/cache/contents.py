"""This module lists what the cache holds, and measures the disk space that it takes."""

# pathlib is slow over a whole cache.
# ruff: noqa: PTH112, PTH118

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from packaging.utils import canonicalize_name

from tfenv.cache.entries import ENTRY_NAME, packages_dir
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
    UV_FOLDER: re.compile(r"[\w-]+-v\d+|CACHEDIR\.TAG|\.(lock|gitignore|git|tmp.*)"),  # `wheels-v5`
}


@dataclass(frozen=True)
class DiskUsage:
    """The bytes that a part of the cache takes."""

    size: int = 0
    shared: int = 0  # the part that environments also link to, and that deleting does not free

    def __add__(self, other: "DiskUsage") -> "DiskUsage":
        return DiskUsage(self.size + other.size, self.shared + other.shared)


@dataclass(frozen=True)
class CachedPackage:
    """A package that was found in the cache."""

    name: str
    version: str
    folder: Path
    usage: DiskUsage


def list_cached_packages(patterns: Sequence[str] = ()) -> list[CachedPackage]:
    """Return the packages that match any of the patterns, or all of them if there is no pattern."""
    packages = []
    for folder in sorted(long_path(packages_dir()).glob("*@*")):
        match = ENTRY_NAME.fullmatch(folder.name)
        if not match:
            continue
        name, version = match["name"], match["version"]
        if not patterns or any(matches_pattern(name, version, pattern) for pattern in patterns):
            packages.append(CachedPackage(name, version, folder, _measure(folder)))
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
    usage = DiskUsage()
    for folder_name in SOLVER_FOLDERS:
        for path in list_solver_files(folder_name):
            usage += _measure(path)
    return usage


def _measure(path: Path) -> DiskUsage:
    size = shared = 0
    for file in _files_at(path):
        try:
            status = os.lstat(file)
        except OSError:
            continue  # a running install has just replaced it
        size += status.st_size
        if status.st_nlink > 1:
            shared += status.st_size
    return DiskUsage(size, shared)


def _files_at(path: Path) -> Iterator[str]:
    """Yield every file below a folder, or the path itself if it is not a folder."""
    if not os.path.isdir(path):
        yield str(path)
        return
    for folder, _subfolders, names in os.walk(path):
        for name in names:
            yield os.path.join(folder, name)
