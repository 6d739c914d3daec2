"""This module keeps two runs of tfenv from changing the same environment or project at once.

These locks are the operating system's file locks, and have nothing to do with a lock of packages.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tfenv.progress import Progress
from tfenv.store.environment import Environment, environment_at
from tfenv.store.paths import hidden_sibling, path_key, real_path
from tfenv.store.replacing import has_unfinished_replacement, roll_back_replacement
from tfenv.util.paths import home_dir

_locked_paths: set[Path] = set()


class _LockIsBusy(Exception):
    """Another run holds the lock, and this one has chosen not to wait."""


@contextmanager
def lock_environment(environment: Environment, progress: Progress | None) -> Iterator[None]:
    """Hold the sole right to change an environment, having undone what an earlier run left half done.

    The lock can be taken again inside its own block. Waiting for another run needs `progress` to say so.
    """
    is_nested = environment.prefix in _locked_paths
    with _lock_path(environment.prefix, progress):
        if not is_nested:  # otherwise a replacement that is under way is this run's own
            roll_back_replacement(environment)
        yield


@contextmanager
def lock_project(project_file: Path, progress: Progress) -> Iterator[None]:
    """Hold the sole right to change a project's file and its locks. Take this before any environment's."""
    with _lock_path(real_path(project_file), progress):
        yield


def recover_interrupted(prefix: Path, progress: Progress | None = None) -> Environment | None:
    """Undo an interrupted replacement in this folder, and return the environment that is there, if any.

    With `progress`, wait for a replacement that another run has under way. Without it, leave that alone.
    """
    environment = Environment(prefix)
    # An account that may only read leaves the recovery to the owner.
    if has_unfinished_replacement(environment) and os.access(prefix.parent, os.W_OK):
        with suppress(_LockIsBusy), lock_environment(environment, progress):
            pass  # taking the lock does the work
    return environment_at(prefix)


@contextmanager
def _lock_path(path: Path, progress: Progress | None) -> Iterator[None]:
    """Hold the lock that guards a file or folder. Without `progress`, raise _LockIsBusy and do not wait."""
    if path in _locked_paths:
        yield
        return
    import filelock  # slow to import, and `list` and `run` seldom need it

    lock_file = _choose_lock_file(path)
    lock = filelock.FileLock(lock_file)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        if progress is None:
            raise _LockIsBusy from None
        progress.note(f"Waiting for another tfenv that is changing {path}")
        lock.acquire()

    _locked_paths.add(path)
    try:
        yield
    finally:
        _locked_paths.discard(path)
        # The file would litter the user's folder. Windows deletes it only once it is closed;
        # elsewhere it must go while still locked, so that a waiter notices and starts afresh.
        if sys.platform == "win32":
            lock.release()
        with suppress(OSError):
            lock_file.unlink()
        lock.release()


def _choose_lock_file(path: Path) -> Path:
    """Return a file beside the path, where every account looks, or failing that one in tfenv's home."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if os.access(path.parent, os.W_OK):
        return hidden_sibling(path, "lock")
    return home_dir() / "locks" / path_key(path)
