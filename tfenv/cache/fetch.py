"""This module brings a lock's packages into the cache, many at once.

A large archive is unpacked while it arrives, and a small one as soon as it has. An install then deletes the
archives that it has downloaded. `cache fetch` unpacks nothing, and keeps them.
"""

import hashlib
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from pathlib import Path

from tfenv.cache.download import Downloader
from tfenv.cache.download_order import is_large, order_downloads
from tfenv.cache.early_unpacking import EarlyUnpacker, can_unpack_early
from tfenv.cache.entries import CacheEntry, packages_dir
from tfenv.cache.file_locks import exclusive_entry_access
from tfenv.cache.restoring import record_contents, restore_tree
from tfenv.cache.transfer import CHUNK_BYTES
from tfenv.cache.tree import SealedTree, clear_folder, find_intact_tree, seal_folder, seal_path
from tfenv.errors import TfenvError
from tfenv.lock.mirrors import download_urls
from tfenv.lock.model import Package
from tfenv.network.settings import load_network_settings
from tfenv.progress import Advance, Progress, format_count
from tfenv.util.files import delete_tree
from tfenv.util.growing_file import GrowingFile
from tfenv.util.member_writer import BadArchive, Checksums
from tfenv.util.unpack import unpack
from tfenv.util.workers import StopSignal, core_count, run_in_threads

_MOST_CONNECTIONS = 6
_MOST_UNPACKERS = 8
_SECONDS_BETWEEN_CHECKS = 0.02


def fetch(
    entries: Sequence[CacheEntry],
    progress: Progress,
    *,
    offline: bool,
    download_only: bool = False,
    on_fetched: Callable[[CacheEntry], None] = lambda _entry: None,
) -> None:
    """Give each entry its unpacked files, or its checked archive if it is a source package.

    With `download_only`, each gets its archive. A git package has none: it is cloned when it is built.
    Several threads call `on_fetched`, each time that an entry is done.
    """
    if offline:
        missing = [entry for entry in entries if not entry.is_fetched]
        if missing:
            raise not_in_cache_error(missing)
    with_archives = [entry for entry in entries if entry.package.kind != "git"]
    if with_archives:
        _Fetcher(with_archives, progress, on_fetched, offline=offline, download_only=download_only).run()


def not_in_cache_error(missing: Sequence[CacheEntry], *, problem: str = "does not have") -> TfenvError:
    """Return the error for packages that an offline run needs. `problem` follows the words "The cache"."""
    packages = missing[0].label
    if len(missing) > 1:
        packages += f" and {len(missing) - 1} more"
    return TfenvError(
        f"The cache {problem} {packages}, and `--offline` downloads nothing",
        context="\n".join(f"{entry.label} ({entry.package.filename})" for entry in missing),
        hint="Run `tfenv cache fetch --lock FILE` on a machine with a network. Then copy its cache to "
        f"{packages_dir().parent}, or set TFENV_CACHE_DIR to it.",
    )


def unpack_into_cache(entry: CacheEntry, archive: Path, stop: StopSignal) -> SealedTree:
    """Unpack an archive as the entry's files, and seal them. The caller must hold the entry's lock."""
    try:
        clear_folder(entry.unpacked_folder)
        checksums = unpack_package(entry, archive, entry.unpacked_folder, stop)
        return _seal_files(entry, checksums)
    except Exception:
        delete_tree(entry.unpacked_folder)  # the disk may be full
        raise


def unpack_package(entry: CacheEntry, archive: Path, folder: Path, stop: StopSignal) -> Checksums:
    """Unpack an archive into an empty folder, and name its package if the archive is bad."""
    try:
        return unpack(archive, folder, stop)
    except BadArchive as error:
        raise TfenvError(
            f"Cannot unpack {entry.label}: {error}",
            hint="The download is correct, so the package itself is broken. Choose another version of it.",
        ) from error


def _seal_files(entry: CacheEntry, checksums: Checksums) -> SealedTree:
    tree = seal_folder(entry.unpacked_folder)
    record_contents(tree, checksums)
    return tree


class _Fetcher:
    """One run of `fetch`. Each thread takes an entry through its download and its unpacking."""

    def __init__(
        self,
        entries: Sequence[CacheEntry],
        progress: Progress,
        on_fetched: Callable[[CacheEntry], None],
        *,
        offline: bool,
        download_only: bool,
    ) -> None:
        self._order = order_downloads(entries)
        self._on_fetched = on_fetched
        self._progress = progress
        self._offline = offline
        self._download_only = download_only
        self._stop = StopSignal()

        unpacker_count = min(core_count() + 1, _MOST_UNPACKERS)
        self._thread_count = _MOST_CONNECTIONS + unpacker_count
        self._connection_slots = threading.Semaphore(_MOST_CONNECTIONS)
        self._unpacker_slots = threading.Semaphore(unpacker_count)

        # The threads share what follows, and change it only while they hold this mutex.
        self._state_lock = threading.Lock()
        self._awaited = {entry for entry in entries if self._is_absent(entry)}
        self._progress_bar = ExitStack()
        self._advance_bar: Advance = _ignore_bytes
        self._downloader: Downloader | None = None
        self._urls: dict[Package, tuple[str, ...]] = {}

    def run(self) -> None:
        with self._progress_bar:
            if self._awaited:
                self._open_download_step()
            else:
                self._open_last_step()
            entries = self._order.first + self._order.last
            run_in_threads(self._fetch_entry, entries, threads=self._thread_count, stop=self._stop)

    def _is_absent(self, entry: CacheEntry) -> bool:
        if self._download_only:
            return not entry.has_archive
        return not entry.is_fetched

    def _open_download_step(self) -> None:
        packages = format_count(len(self._awaited), "package")
        total_bytes = sum(entry.missing_archive_bytes for entry in self._awaited)
        step = self._progress.step(f"Downloading {packages}", total_bytes or None)
        self._advance_bar = self._progress_bar.enter_context(step)

    def _open_last_step(self) -> None:
        """Report the work that is left when every archive is in the cache."""
        label = "Checking the downloaded packages" if self._download_only else "Unpacking the packages"
        self._progress_bar.enter_context(self._progress.step(label))

    def _wait_for_large_archives(self) -> None:
        while True:
            with self._state_lock:
                if not any(is_large(entry) for entry in self._awaited):
                    return
            self._stop.check(after=_SECONDS_BETWEEN_CHECKS)

    def _fetch_entry(self, entry: CacheEntry) -> None:
        if entry in self._order.last:
            self._wait_for_large_archives()
        try:
            with exclusive_entry_access(entry, self._progress, self._stop):
                self._download_and_unpack(entry)
        except OSError as error:
            error.filename = error.filename or str(entry.folder)  # a failed write names no file
            raise
        self._on_fetched(entry)

    def _download_and_unpack(self, entry: CacheEntry) -> None:
        needs_unpacking = not self._download_only and not entry.is_source
        if needs_unpacking and self._has_usable_files(entry):
            self._mark_arrived(entry)
            return
        self._delete_damaged_archive(entry)
        if entry.has_archive:  # it stays, since `cache fetch` may have put it there
            self._mark_arrived(entry)
            if needs_unpacking:
                self._unpack(entry)
            return
        if self._offline:
            raise not_in_cache_error([entry], problem="has no undamaged copy of")

        download = GrowingFile(entry.partial_download)
        if not needs_unpacking:
            self._download(entry, download)
            return
        if can_unpack_early(entry):
            self._unpack_while_downloading(entry, download)
        else:
            self._download(entry, download)
            self._unpack(entry)
        with suppress(PermissionError):  # on Windows, a virus scanner may still be reading it
            entry.archive.unlink()

    def _has_usable_files(self, entry: CacheEntry) -> bool:
        """Tell whether another run has just unpacked an entry, or only its files' dates have changed."""
        folder = entry.unpacked_folder
        if find_intact_tree(folder) or restore_tree(folder):
            return True
        if seal_path(folder).exists():
            self._progress.note(f"The cached files of {entry.label} have changed, so tfenv replaces them.")
        return False

    def _unpack_while_downloading(self, entry: CacheEntry, download: GrowingFile) -> None:
        unpacker = EarlyUnpacker(entry, download, self._stop)
        unpacker.start()
        try:
            self._download(entry, download)
            with self._unpacking_step(entry):
                checksums = unpacker.finish()
        except BaseException:
            unpacker.cancel()
            raise
        if checksums is None:
            self._progress.detail(f"{entry.label} could not be unpacked during its download.")
            self._unpack(entry)
        else:
            _seal_files(entry, checksums)

    def _delete_damaged_archive(self, entry: CacheEntry) -> None:
        if not entry.archive.exists():
            return
        digest = hashlib.sha256()
        with entry.archive.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                self._stop.check()
                digest.update(chunk)
        if digest.hexdigest() != entry.package.sha256.lower():
            self._progress.warn(f"The cached download of {entry.label} is damaged.")
            entry.archive.unlink()

    def _download(self, entry: CacheEntry, download: GrowingFile) -> None:
        with self._state_lock:
            downloader = self._connect()
            if entry.package not in self._urls:
                # Finding addresses on another mirror takes requests, so find them all at once.
                packages = {awaited.package for awaited in self._awaited} | {entry.package}
                self._urls |= download_urls(packages, downloader.settings)
            is_awaited = entry in self._awaited
        if is_awaited:
            step: AbstractContextManager[Advance] = nullcontext(self._advance_bar)
        else:  # the shared bar's total leaves out a package that turned out to be damaged
            step = self._progress.step(f"Downloading {entry.label} again", entry.archive_bytes or None)
        with self._connection_slots, step as advance:
            downloader.download(entry, self._urls[entry.package], advance, download)
        self._mark_arrived(entry)

    def _connect(self) -> Downloader:
        """Read the user's network settings on the first download, so that other runs do without them."""
        if self._downloader is None:
            settings = load_network_settings()
            self._downloader = Downloader(settings.open_session(), settings, self._progress, self._stop)
        return self._downloader

    def _mark_arrived(self, entry: CacheEntry) -> None:
        """End the step of downloading after the last download, although unpacking goes on."""
        with self._state_lock:
            was_last = self._awaited == {entry}
            self._awaited.discard(entry)
            if was_last:
                self._progress_bar.close()
                self._open_last_step()

    def _unpack(self, entry: CacheEntry) -> None:
        with self._unpacker_slots, self._unpacking_step(entry):
            unpack_into_cache(entry, entry.archive, self._stop)

    def _unpacking_step(self, entry: CacheEntry) -> AbstractContextManager[object]:
        """Give a large archive a line of progress of its own."""
        if is_large(entry):
            return self._progress.step(f"Unpacking {entry.label}")
        return nullcontext()


def _ignore_bytes(_count: int) -> None:
    """Take the place of a progress bar."""
