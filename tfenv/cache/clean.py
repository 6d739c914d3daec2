"""Looking into the cache, and cleaning it. Environments hold links or copies, so none is harmed."""

# pathlib is slow over a whole cache.
# ruff: noqa: PTH112, PTH118

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from packaging.utils import canonicalize_name

from tfenv.cache.entries import ENTRY_NAME, packages_dir
from tfenv.cache.locking import gate, names_in_use
from tfenv.progress import Progress
from tfenv.util.files import delete_tree, long_path
from tfenv.util.paths import cache_dir
from tfenv.util.workers import Stop

_DISCARDED = ".discarded-"
# The cache folder may be one that holds other things too, so only these names are ours to delete.
_SOLVER_FILES = {
    "locks-v1": r"[0-9a-f]{32}\..+",
    "repodata": r"[0-9a-f]{8,}\..+|[\w-]+-v\d+",
    "uv": r"[\w-]+-v\d+|CACHEDIR\.TAG|\.(lock|gitignore|git|tmp.*)",
}


@dataclass(frozen=True)
class Usage:
    size: int = 0
    shared: int = 0  # the part that environments also link to, and that deleting does not free

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.size + other.size, self.shared + other.shared)


@dataclass(frozen=True)
class Cached:
    name: str
    version: str
    folder: Path
    usage: Usage


def cached_packages(patterns: Sequence[str] = ()) -> list[Cached]:
    """Every package, or those that match a `NAME` or `NAME==VERSION`, in which `*` may stand."""
    root = long_path(packages_dir())
    matches = (ENTRY_NAME.fullmatch(path.name) for path in sorted(root.glob("*@*")))
    return [
        Cached(match["name"], match["version"], root / match[0], _usage(root / match[0]))
        for match in matches
        if match and (not patterns or any(is_named(match["name"], match["version"], p) for p in patterns))
    ]


def is_named(name: str, version: str, pattern: str) -> bool:
    wanted_name, _, wanted_version = pattern.partition("==")
    same_name = fnmatchcase(canonicalize_name(name), canonicalize_name(wanted_name.strip()))
    return same_name and fnmatchcase(version, wanted_version.strip() or "*")


def solver_usage() -> Usage:
    """What solving keeps: indexes, package metadata, and the locks that it found."""
    return sum((_usage(path) for folder in _SOLVER_FILES for path in _solver_files(folder)), Usage())


def remove_packages(packages: Sequence[Cached], progress: Progress) -> None:
    """Those that a running install needs go when it has finished."""
    left, told = [package.folder for package in packages], False
    while left:
        with gate(progress):
            busy = names_in_use()
            for folder in left:
                if folder.name not in busy:
                    with suppress(FileNotFoundError):  # one step, so that no run sees half an entry
                        folder.rename(folder.with_name(_DISCARDED + os.urandom(4).hex()))
        _delete_discarded()
        if left := [folder for folder in left if folder.name in busy]:
            if not told:
                progress.note(f"Waiting for another tfenv, which is using {len(left)} of these packages.")
                told = True
            Stop().check(after=0.5)
    _delete_discarded()


def remove_solver_files() -> None:
    uv_cache = cache_dir() / "uv"
    if (ours := _solver_files("uv")) and len(ours) == len(list(uv_cache.iterdir())):
        from tfenv.network.uv import run_uv

        run_uv(["cache", "clean"])  # it waits for any uv that is running
    for folder in _SOLVER_FILES.keys() - {"uv"}:
        for path in _solver_files(folder):
            delete_tree(path)


def _delete_discarded() -> None:
    for folder in long_path(packages_dir()).glob(f"{_DISCARDED}*"):
        with suppress(FileNotFoundError):  # another clean may be at it too
            delete_tree(folder)


def _solver_files(folder: str) -> list[Path]:
    return [
        path for path in (cache_dir() / folder).glob("*") if re.fullmatch(_SOLVER_FILES[folder], path.name)
    ]


def _usage(path: Path) -> Usage:
    walked = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    size = shared = 0
    for name in walked if os.path.isdir(path) else [str(path)]:
        with suppress(OSError):  # a running install may have just replaced it
            status = os.lstat(name)
            size += status.st_size
            shared += status.st_size if status.st_nlink > 1 else 0
    return Usage(size, shared)
