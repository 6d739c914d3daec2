"""This module lets several runs of tfenv share one cache.

Only one run writes to an entry at a time, and `cache clean` never deletes an entry that a run is using.
The operating system releases each file lock when its process ends, however it ends.
"""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tfenv.cache.entries import CacheEntry, packages_dir
from tfenv.progress import Progress
from tfenv.util.workers import StopSignal

READ_ONLY_ERRNOS = (errno.EACCES, errno.EPERM, errno.EROFS)

_CLAIMS_FOLDER = "in-use"
_SECONDS_BETWEEN_CHECKS = 0.5


def exclusive_entry_access(
    entry: CacheEntry, progress: Progress, stop: StopSignal
) -> AbstractContextManager[None]:
    """Take the file lock that a run must hold to write to this entry."""
    waiting_note = f"Waiting for another tfenv, which is downloading or unpacking {entry.label}."
    return _hold_file_lock(entry.folder / "entry.lock", waiting_note, progress, stop)


def exclusive_claims_access(progress: Progress) -> AbstractContextManager[None]:
    """Take the file lock that a run holds for a moment, to claim entries or to remove unclaimed ones."""
    waiting_note = "Waiting for another tfenv, which is cleaning the cache."
    return _hold_file_lock(packages_dir() / "gate.lock", waiting_note, progress, StopSignal())


@contextmanager
def claim_entries(entries: Iterable[CacheEntry], progress: Progress) -> Iterator[None]:
    """Keep `cache clean` away from these entries."""
    with claim_if_writable([entry.name for entry in entries], progress):
        yield


@contextmanager
def claim_if_writable(names: Iterable[str], progress: Progress) -> Iterator[None]:
    """Claim these names, unless the cache is read-only. Such a cache can still serve what it holds."""
    with ExitStack() as cleanup:
        try:
            cleanup.enter_context(claim_names(names, progress))
        except OSError as error:
            if error.errno not in READ_ONLY_ERRNOS:
                raise
        yield


@contextmanager
def claim_names(names: Iterable[str], progress: Progress) -> Iterator[None]:
    """Keep `cache clean` away from these parts of the cache. Any number of runs can claim the same one.

    A claim is a text file that lists the names. A file lock beside it shows that its run is alive.
    """
    claim = packages_dir() / _CLAIMS_FOLDER / f"{os.urandom(8).hex()}.txt"
    with ExitStack() as cleanup:
        with exclusive_claims_access(progress):
            cleanup.callback(_delete_claim, claim)
            cleanup.enter_context(_hold_file_lock(_lock_file_of(claim), "", progress, StopSignal()))
            claim.write_text("\n".join(names), encoding="utf-8")
        yield


def collect_claimed_names() -> set[str]:
    """Return the names that running installs have claimed, and delete the claims of runs that were killed.

    The caller needs `exclusive_claims_access`.
    """
    names: set[str] = set()
    for claim in (packages_dir() / _CLAIMS_FOLDER).glob("*.txt"):
        if _is_locked(_lock_file_of(claim)):
            with suppress(FileNotFoundError):  # its run has just finished
                names.update(claim.read_text(encoding="utf-8").split())
        else:
            _delete_claim(claim)
    return names


@contextmanager
def _hold_file_lock(path: Path, waiting_note: str, progress: Progress, stop: StopSignal) -> Iterator[None]:
    """Wait for a file lock and hold it. If that takes a while, tell the user once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file_lock = FileLock(path)
    has_told_user = False
    while not file_lock.is_locked:
        try:
            file_lock.acquire(timeout=_SECONDS_BETWEEN_CHECKS)
        except Timeout:
            stop.check()
            if not has_told_user:
                progress.note(waiting_note)
                has_told_user = True
    try:
        yield
    finally:
        file_lock.release()


def _is_locked(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True


def _lock_file_of(claim: Path) -> Path:
    return claim.with_suffix(".lock")


def _delete_claim(claim: Path) -> None:
    for path in (claim, _lock_file_of(claim)):
        with suppress(OSError):
            path.unlink()
