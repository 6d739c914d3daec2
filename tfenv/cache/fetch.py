"""Brings a lock's packages into the cache: the largest first, each unpacked as soon as it lands."""

import hashlib
import threading
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path

from tfenv.cache import tree
from tfenv.cache.download import CHUNK, Network, download
from tfenv.cache.entries import Entry, packages_dir
from tfenv.cache.locking import writing
from tfenv.cache.unpack import BadArchive, unpack
from tfenv.errors import TfenvError
from tfenv.lock.mirrors import download_urls
from tfenv.lock.model import Package
from tfenv.network.settings import Sources, load_sources
from tfenv.progress import Advance, Progress
from tfenv.util.files import delete_tree
from tfenv.util.workers import Stop, core_count, run_all

_CONNECTIONS = 6
_MOST_UNPACKERS = 8
_SLOW_TO_UNPACK = 50 * 10**6


def fetch(entries: Sequence[Entry], progress: Progress, *, offline: bool, unpacked: bool = True) -> None:
    """Give each entry its checked archive and, unless it is a source package, its unpacked files."""
    if offline and (missing := [entry for entry in entries if not entry.is_fetched]):
        raise not_in_cache(missing)
    archives = [entry for entry in entries if entry.package.kind != "git"]
    if archives:
        _Fetch(archives, progress, offline=offline, unpacked=unpacked).run()


def not_in_cache(missing: Sequence[Entry], state: str = "lacks") -> TfenvError:
    first, more = missing[0].label, len(missing) - 1
    return TfenvError(
        f"The cache {state} {first}{f' and {more} more' if more else ''}, and `--offline` fetches nothing",
        context="\n".join(f"{entry.label} ({entry.package.filename})" for entry in missing),
        hint="Run `tfenv cache fetch --lock FILE` on a connected machine, and share or copy its cache to "
        f"{packages_dir().parent} (TFENV_CACHE_DIR).",
    )


def unpack_into_cache(entry: Entry, archive: Path, stop: Stop) -> tree.Tree:
    """The caller holds the entry's lock."""
    try:
        unpack_package(entry, archive, tree.emptied(entry.unpacked), stop)
        return tree.seal(entry.unpacked)
    except Exception:
        delete_tree(entry.unpacked)  # the disk may be full
        raise


def unpack_package(entry: Entry, archive: Path, folder: Path, stop: Stop) -> None:
    try:
        unpack(archive, folder, stop)
    except BadArchive as error:
        raise TfenvError(
            f"Cannot unpack {entry.label}: {error}",
            hint="The file is the one that the lock names, so the package is at fault. Lock another version.",
        ) from error


def _connect() -> tuple[Sources, Network]:
    sources = load_sources()
    return sources, Network(sources.session(), sources.timeout)


class _Fetch:
    def __init__(self, entries: Sequence[Entry], progress: Progress, *, offline: bool, unpacked: bool):
        self._entries = sorted(entries, key=lambda entry: -(entry.package.size or 0))
        self._progress, self._offline, self._unpacked = progress, offline, unpacked
        self._stop, self._guard = Stop(), threading.Lock()
        self._connections = threading.Semaphore(_CONNECTIONS)
        self._unpacker_count = min(core_count() + 1, _MOST_UNPACKERS)
        self._unpackers = threading.Semaphore(self._unpacker_count)
        self._pending = {entry for entry in entries if not entry.is_fetched}
        self._download_step = ExitStack()
        self._network: tuple[Sources, Network] | None = None
        self._urls: dict[Package, tuple[str, ...]] = {}
        self._advance: Advance = lambda _count: None

    def run(self) -> None:
        with self._download_step:
            if self._pending:
                label = f"Downloading {len(self._pending)} package{'s' * (len(self._pending) > 1)}"
                total = sum(entry.missing_bytes for entry in self._pending)
                self._advance = self._download_step.enter_context(self._progress.step(label, total or None))
            threads = _CONNECTIONS + self._unpacker_count
            run_all(self._bring, self._entries, threads=threads, stop=self._stop)

    def _bring(self, entry: Entry) -> None:
        try:
            self._download_and_unpack(entry)
        except OSError as error:
            error.filename = error.filename or str(entry.folder)  # a failed write names no file
            raise

    def _download_and_unpack(self, entry: Entry) -> None:
        wants_files = self._unpacked and not entry.is_source
        with writing(entry, self._progress, self._stop):
            if wants_files and tree.intact(entry.unpacked):  # another run has just done it
                self._landed(entry)
                return
            if not self._has_archive(entry):
                self._download(entry)
            self._landed(entry)
            if wants_files:
                is_slow = (entry.package.size or 0) > _SLOW_TO_UNPACK
                step = self._progress.step(f"Unpacking {entry.label}") if is_slow else nullcontext()
                with self._unpackers, step:
                    unpack_into_cache(entry, entry.archive, self._stop)

    def _has_archive(self, entry: Entry) -> bool:
        if not entry.archive.exists():
            return False
        digest = hashlib.sha256()
        with entry.archive.open("rb") as file:
            while chunk := file.read(CHUNK):
                self._stop.check()
                digest.update(chunk)
        if digest.hexdigest() == entry.package.sha256.lower():
            return True
        self._progress.warn(f"The cached download of {entry.label} is damaged.")
        entry.archive.unlink()
        return False

    def _download(self, entry: Entry) -> None:
        if self._offline:
            raise not_in_cache([entry], "has no sound copy of")
        with self._guard:
            sources, network = self._network = self._network or _connect()
            if entry.package not in self._urls:  # finding them on another mirror may take requests
                self._urls |= download_urls({one.package for one in (entry, *self._pending)}, sources)
            advance = self._advance if entry in self._pending else lambda _count: None
        with self._connections:
            download(entry, self._urls[entry.package], network, advance, self._progress, self._stop)

    def _landed(self, entry: Entry) -> None:
        with self._guard:
            self._pending.discard(entry)
            if not self._pending:
                self._download_step.close()
