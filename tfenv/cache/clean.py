"""This module deletes from the cache. Environments hold hard links or copies, so none is harmed."""

import time
from collections.abc import Sequence
from pathlib import Path

from tfenv.cache.contents import SOLVER_FOLDERS, UV_FOLDER, CachedPackage, list_solver_files
from tfenv.cache.file_locks import package_claims
from tfenv.cache.scratch import delete_leftovers, discard, list_leftovers
from tfenv.lock.solver_files import solver_claims
from tfenv.progress import Progress
from tfenv.util.files import delete_tree
from tfenv.util.paths import cache_dir

_SECONDS_BETWEEN_TRIES = 0.5


def remove_packages(packages: Sequence[CachedPackage], progress: Progress) -> list[Path]:
    """Delete packages and all leftovers, and return the leftovers that cannot be deleted.

    For packages that an install needs, wait until it finishes.
    """
    remaining = [package.folder for package in packages]
    has_told_user = False
    while True:
        if remaining:
            remaining = _discard_unclaimed(remaining, progress)
        if not remaining:
            return _remove_leftovers(progress)
        delete_leftovers(progress)
        if not has_told_user:
            progress.note(f"Waiting for another tfenv, which is using {len(remaining)} of these packages.")
            has_told_user = True
        time.sleep(_SECONDS_BETWEEN_TRIES)


def remove_solver_files(progress: Progress) -> None:
    """Delete what solving keeps: indexes, package metadata and locks. Wait until no run is solving."""
    if not any(list_solver_files(folder_name) for folder_name in SOLVER_FOLDERS):
        return
    has_told_user = False
    while not _discard_solver_files_if_unclaimed(progress):
        if not has_told_user:
            progress.note("Waiting for another tfenv, which is choosing package versions.")
            has_told_user = True
        time.sleep(_SECONDS_BETWEEN_TRIES)
    delete_leftovers(progress)


def _discard_unclaimed(folders: Sequence[Path], progress: Progress) -> list[Path]:
    """Mark the entries that no run is using for deletion, and return the others."""
    claims = package_claims()
    with claims.exclusive_access(progress):
        claimed_names = claims.collect_names()
        for folder in folders:
            if folder.name not in claimed_names:
                discard(folder)
    return [folder for folder in folders if folder.name in claimed_names]


def _discard_solver_files_if_unclaimed(progress: Progress) -> bool:
    """Mark the solvers' files for deletion if no run is solving, and tell whether none was."""
    claims = solver_claims()
    with claims.exclusive_access(progress):
        if claims.collect_names():
            return False
        for folder_name in SOLVER_FOLDERS:
            if folder_name == UV_FOLDER:
                _clean_uv_cache()
                continue
            for path in list_solver_files(folder_name):
                discard(path)
    return True


def _remove_leftovers(progress: Progress) -> list[Path]:
    """Delete the leftovers. Warn of each that stays, and return those."""
    undeleted = []
    for path in list_leftovers(progress):
        try:
            delete_tree(path)
        except FileNotFoundError:
            continue  # another run is deleting it too
        except OSError as error:
            progress.warn(f"Cannot delete {path}: {error.strerror}. The next clean will try again.")
            undeleted.append(path)
    return undeleted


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
