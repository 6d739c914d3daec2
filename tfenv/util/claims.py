"""This module lets runs claim the parts of a shared folder that they use, so that no clean deletes those.

The operating system releases each file lock when its process ends, however it ends.
"""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from tfenv.progress import Progress
from tfenv.util.workers import StopSignal

READ_ONLY_ERRNOS = (errno.EACCES, errno.EPERM, errno.EROFS)

_CLAIMS_FOLDER = "in-use"
_SECONDS_BETWEEN_CHECKS = 0.5


@dataclass(frozen=True)
class Claims:
    """The claims that are kept in one folder. Any number of runs can claim the same name.

    A claim is a text file that lists names. A file lock beside it shows that its run is alive.
    """

    folder: Path

    def exclusive_access(self, progress: Progress) -> AbstractContextManager[None]:
        """Take the file lock that a run must hold to make a claim, or to remove what is unclaimed."""
        waiting_note = "Waiting for another tfenv, which is cleaning the cache."
        return hold_file_lock(self.folder / "gate.lock", waiting_note, progress, StopSignal())

    @contextmanager
    def claim(self, names: Iterable[str], progress: Progress) -> Iterator[None]:
        """Claim these names for the length of the block."""
        claim = self.folder / _CLAIMS_FOLDER / f"{os.urandom(8).hex()}.txt"
        with ExitStack() as cleanup:
            with self.exclusive_access(progress):
                cleanup.callback(_delete_claim, claim)
                cleanup.enter_context(hold_file_lock(_lock_file_of(claim), "", progress, StopSignal()))
                claim.write_text("\n".join(names), encoding="utf-8")
            yield

    @contextmanager
    def claim_if_writable(self, names: Iterable[str], progress: Progress) -> Iterator[None]:
        """Claim these names, unless the folder is read-only. Such a cache can still serve what it holds."""
        with ExitStack() as cleanup:
            try:
                cleanup.enter_context(self.claim(names, progress))
            except OSError as error:
                if error.errno not in READ_ONLY_ERRNOS:
                    raise
            yield

    def collect_names(self) -> set[str]:
        """Return the claimed names, and delete the claims of runs that were killed.

        The caller needs `exclusive_access`.
        """
        names: set[str] = set()
        for claim in (self.folder / _CLAIMS_FOLDER).glob("*.txt"):
            if _is_locked(_lock_file_of(claim)):
                with suppress(FileNotFoundError):  # its run has just finished
                    names.update(claim.read_text(encoding="utf-8").split())
            else:
                _delete_claim(claim)
        return names


@contextmanager
def hold_file_lock(path: Path, waiting_note: str, progress: Progress, stop: StopSignal) -> Iterator[None]:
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
