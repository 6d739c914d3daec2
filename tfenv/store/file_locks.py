"""This module keeps two runs of tfenv from changing the same environment or project at once.

These locks are the operating system's file locks, and have nothing to do with a lock of packages.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tfenv.progress import Progress
from tfenv.store.discarding import delete_leftovers, has_leftovers
from tfenv.store.environment import Environment, environment_at
from tfenv.store.keeping import has_new_work, keep_successor
from tfenv.store.paths import hidden_sibling, path_key, real_path
from tfenv.store.replacing import has_unfinished_replacement, roll_back_replacement
from tfenv.util.paths import home_dir

_locked_paths: set[Path] = set()


class _FileLockIsBusy(Exception):
    """Another run holds the file lock, and this one has chosen not to wait."""


@contextmanager
def exclusive_access(environment: Environment, wait_with: Progress | None) -> Iterator[None]:
    """Keep other runs from changing an environment. First undo what an earlier run left half done.

    These blocks can be nested. If another run has the environment, tell `wait_with` and wait for it.
    If `wait_with` is None, do not wait.
    """
    is_nested = environment.prefix in _locked_paths
    with _hold_file_lock(environment.prefix, wait_with):
        # In a nested block, a replacement that is under way is this run's own.
        if not is_nested:
            _clean_up(environment, wait_with)
        yield


@contextmanager
def exclusive_project_access(project_file: Path, progress: Progress) -> Iterator[None]:
    """Keep other runs from changing a project's files. Enter this before any `exclusive_access`."""
    with _hold_file_lock(real_path(project_file), progress):
        yield


def recover_and_find(prefix: Path, *, wait_with: Progress | None = None) -> Environment | None:
    """Undo an interrupted replacement in this folder, and return the environment that is there, if any.

    Another run may be replacing it now. If `wait_with` is given, tell it so, and wait for that run.
    """
    environment = Environment(prefix)
    is_half_done = has_unfinished_replacement(environment)
    # An account that may only read leaves the recovery to the owner.
    if (is_half_done or has_leftovers(environment)) and os.access(prefix.parent, os.W_OK):
        # Leftovers do no harm, so they are no reason to wait.
        with suppress(_FileLockIsBusy), exclusive_access(environment, wait_with if is_half_done else None):
            pass  # entering the block does the work
    return environment_at(prefix)


def _clean_up(environment: Environment, wait_with: Progress | None) -> None:
    """Undo an interrupted replacement, and delete the files that earlier runs discarded."""
    progress = wait_with or Progress()
    if has_unfinished_replacement(environment):
        with progress.step("Cleaning up after an interrupted command"):
            if Environment(environment.previous_dir).record_file.is_file() and has_new_work(environment):
                if wait_with is None:
                    return  # it works, so it can stay until a command that can tell the user
                kept = keep_successor(environment)
                progress.warn(
                    f"A rebuild of {environment.prefix} was interrupted, so tfenv puts the old environment "
                    f"back. You have changed the new one since, so it is kept in {kept.prefix}. When you no "
                    f"longer need it, run `tfenv remove {kept.prefix.name}`."
                )
            roll_back_replacement(environment)
    if has_leftovers(environment):
        with progress.step("Deleting old files"):
            delete_leftovers(environment)


@contextmanager
def _hold_file_lock(path: Path, wait_with: Progress | None) -> Iterator[None]:
    """Hold the file lock that guards a path. Without `wait_with`, raise _FileLockIsBusy and do not wait."""
    if path in _locked_paths:
        yield
        return
    import filelock  # slow to import, and `list` and `run` seldom need it

    lock_file = _choose_lock_file(path)
    file_lock = filelock.FileLock(lock_file)
    try:
        file_lock.acquire(blocking=False)
    except filelock.Timeout:
        if wait_with is None:
            raise _FileLockIsBusy from None
        wait_with.note(f"Waiting for another tfenv that is changing {path}")
        with wait_with.step("Waiting"):
            file_lock.acquire()

    _locked_paths.add(path)
    try:
        yield
    finally:
        _locked_paths.discard(path)
        # The file would litter the user's folder. Windows deletes it only once it is closed;
        # elsewhere it must go while still locked, so that a waiter notices and starts afresh.
        if sys.platform == "win32":
            file_lock.release()
        with suppress(OSError):
            lock_file.unlink()
        file_lock.release()


def _choose_lock_file(path: Path) -> Path:
    """Return a file beside the path, where every account looks, or failing that one in tfenv's home."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if os.access(path.parent, os.W_OK):
        return hidden_sibling(path, "lock")
    return home_dir() / "locks" / path_key(path)
