"""This module gives a run a temporary folder in the cache, and deletes what killed runs left there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tfenv.cache.contents import SOLVER_FOLDERS
from tfenv.cache.entries import packages_dir
from tfenv.cache.file_locks import package_claims
from tfenv.progress import Progress
from tfenv.util.files import delete_tree, long_path
from tfenv.util.paths import cache_dir

_SCRATCH_PREFIX = ".scratch-"
_DISCARDED_PREFIX = ".discarded-"  # a folder that a clean has begun to delete


@contextmanager
def scratch_folder(progress: Progress) -> Iterator[Path]:
    """Make an empty folder beside the entries, and delete it at the end. The cache must be writable.

    It is on the entries' disk, so its files can be hard links to theirs.
    """
    delete_leftovers(progress)
    folder = long_path(packages_dir()) / (_SCRATCH_PREFIX + os.urandom(8).hex())
    with package_claims().claim([folder.name], progress):
        folder.mkdir()
        try:
            yield folder
        finally:
            _try_to_delete(folder)


def discard(path: Path) -> None:
    """Turn an entry or a solver's file into a leftover, in one step, so that no run ever sees half of it."""
    with suppress(FileNotFoundError):
        path.rename(path.with_name(_DISCARDED_PREFIX + os.urandom(4).hex()))


def list_leftovers(progress: Progress) -> list[Path]:
    """Return the folders that killed runs and interrupted cleans have left. No run is using any of them."""
    root = long_path(packages_dir())
    parents = [root, *(long_path(cache_dir() / name) for name in SOLVER_FOLDERS)]
    leftovers = [path for parent in parents for path in parent.glob(f"{_DISCARDED_PREFIX}*")]
    # A run claims its folder before it makes it, so the folders must be listed before the claims.
    scratch_folders = list(root.glob(f"{_SCRATCH_PREFIX}*"))
    if scratch_folders:
        with suppress(OSError), package_claims().exclusive_access(progress):  # the cache may be read-only
            claimed_names = package_claims().collect_names()
            leftovers += [folder for folder in scratch_folders if folder.name not in claimed_names]
    return leftovers


def delete_leftovers(progress: Progress) -> None:
    """Delete as much as possible of what killed runs and interrupted cleans have left."""
    for folder in list_leftovers(progress):
        _try_to_delete(folder)


def _try_to_delete(folder: Path) -> None:
    with suppress(OSError):  # another user may own it; `cache show` counts what stays
        delete_tree(folder)
