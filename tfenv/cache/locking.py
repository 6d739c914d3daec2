"""Many runs on one cache: one writer for each entry, and no cleaning of what a run is using."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tfenv.cache.entries import Entry, packages_dir
from tfenv.progress import Progress
from tfenv.util.workers import Stop

READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)
_PATIENCE_SECONDS = 0.5


@contextmanager
def _held(path: Path, waiting: str, progress: Progress, stop: Stop) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    told = False
    while not lock.is_locked:
        try:
            lock.acquire(timeout=_PATIENCE_SECONDS)
        except Timeout:
            stop.check()
            if not told:
                progress.note(waiting)
                told = True
    try:
        yield
    finally:
        lock.release()


@contextmanager
def writing(entry: Entry, progress: Progress, stop: Stop) -> Iterator[None]:
    waiting = f"Waiting for another tfenv, which is fetching or preparing {entry.label}."
    with _held(entry.folder / "entry.lock", waiting, progress, stop):
        yield


@contextmanager
def gate(progress: Progress) -> Iterator[None]:
    """Held for a moment, to start using entries or to take unused ones away."""
    waiting = "Waiting for another tfenv, which is cleaning the cache."
    with _held(packages_dir() / "gate.lock", waiting, progress, Stop()):
        yield


@contextmanager
def using(entries: Iterable[Entry], progress: Progress) -> Iterator[None]:
    """Keep `cache clean` away from these entries. The lock dies with the process, however it ends."""
    claim = packages_dir() / "in-use" / f"{os.urandom(8).hex()}.txt"
    with ExitStack() as stack:
        try:
            with gate(progress):
                stack.callback(_forget, claim)
                stack.enter_context(_held(claim.with_suffix(".lock"), "", progress, Stop()))
                claim.write_text("\n".join(entry.name for entry in entries), encoding="utf-8")
        except OSError as error:
            if error.errno not in READ_ONLY:  # a read-only cache can still serve what it holds
                raise
        yield


def names_in_use() -> set[str]:
    """The caller holds the gate."""
    names: set[str] = set()
    for claim in packages_dir().glob("in-use/*.txt"):
        try:
            with FileLock(claim.with_suffix(".lock"), timeout=0):
                pass
            _forget(claim)  # its run was killed
        except Timeout:
            with suppress(FileNotFoundError):
                names.update(claim.read_text(encoding="utf-8").split())
    return names


def _forget(claim: Path) -> None:
    for path in (claim, claim.with_suffix(".lock")):
        with suppress(OSError):
            path.unlink()
