"""This module deletes from the cache. Environments hold hard links or copies, so none is harmed."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tfenv.cache.contents import SOLVER_FOLDERS, UV_FOLDER, CachedPackage, list_solver_files
from tfenv.cache.entries import packages_dir
from tfenv.cache.file_locks import collect_claimed_names, exclusive_claims_access
from tfenv.progress import Progress
from tfenv.util.files import delete_tree, long_path
from tfenv.util.paths import cache_dir

_DISCARDED_PREFIX = ".discarded-"
_SECONDS_BETWEEN_TRIES = 0.5


def remove_packages(packages: Sequence[CachedPackage], progress: Progress) -> None:
    """Delete packages from the cache. For those that a running install needs, wait until it finishes."""
    remaining = [package.folder for package in packages]
    has_told_user = False
    _delete_discarded()  # what an interrupted clean left behind
    while remaining:
        remaining = _discard_unclaimed(remaining, progress)
        _delete_discarded()
        if not remaining:
            return
        if not has_told_user:
            progress.note(f"Waiting for another tfenv, which is using {len(remaining)} of these packages.")
            has_told_user = True
        time.sleep(_SECONDS_BETWEEN_TRIES)


def remove_solver_files() -> None:
    """Delete what solving keeps: indexes, package metadata, and the locks that it found."""
    for folder_name in SOLVER_FOLDERS:
        if folder_name == UV_FOLDER:
            _clean_uv_cache()
            continue
        for path in list_solver_files(folder_name):
            delete_tree(path)


def _discard_unclaimed(folders: Sequence[Path], progress: Progress) -> list[Path]:
    """Mark the entries that no run is using for deletion, and return the others.

    A rename is one step, so no run ever sees half an entry.
    """
    with exclusive_claims_access(progress):
        claimed_names = collect_claimed_names()
        for folder in folders:
            if folder.name not in claimed_names:
                with suppress(FileNotFoundError):
                    folder.rename(folder.with_name(_DISCARDED_PREFIX + os.urandom(4).hex()))
    return [folder for folder in folders if folder.name in claimed_names]


def _delete_discarded() -> None:
    for folder in long_path(packages_dir()).glob(f"{_DISCARDED_PREFIX}*"):
        with suppress(FileNotFoundError):  # another clean may be deleting it too
            delete_tree(folder)


def _clean_uv_cache() -> None:
    """Let uv delete its own cache, since it waits for any other uv that is running.

    uv deletes the whole folder, so it is not run if the folder holds anything else.
    """
    uv_files = list_solver_files(UV_FOLDER)
    if not uv_files:
        return
    all_files = list((cache_dir() / UV_FOLDER).iterdir())
    if len(uv_files) == len(all_files):
        from tfenv.network.uv import run_uv  # slow to import, and the command line loads this module

        run_uv(["cache", "clean"])
