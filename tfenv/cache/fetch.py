"""This module brings a lock's packages into the cache, many at once.

The largest download starts first, and each package is unpacked as soon as it has arrived.
"""

import hashlib
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from tfenv.cache.download import Downloader
from tfenv.cache.entries import CacheEntry, packages_dir
from tfenv.cache.file_locks import exclusive_entry_access
from tfenv.cache.transfer import CHUNK_BYTES
from tfenv.cache.tree import SealedTree, clear_folder, find_intact_tree, seal_folder
from tfenv.errors import TfenvError
from tfenv.lock.mirrors import download_urls
from tfenv.lock.model import Package
from tfenv.network.settings import NetworkSettings, load_network_settings
from tfenv.progress import Advance, Progress, format_count
from tfenv.util.files import delete_tree
from tfenv.util.unpack import BadArchive, unpack
from tfenv.util.workers import StopSignal, core_count, run_in_threads

_MOST_CONNECTIONS = 6
_MOST_UNPACKERS = 8
_SLOW_TO_UNPACK_BYTES = 50 * 10**6  # a larger archive gets a progress line of its own


def fetch(
    entries: Sequence[CacheEntry], progress: Progress, *, offline: bool, download_only: bool = False
) -> None:
    """Give each entry its checked archive and, unless it is a source package, its unpacked files.

    A git package has no archive. It is cloned when it is built.
    """
    if offline:
        missing = [entry for entry in entries if not entry.is_fetched]
        if missing:
            raise not_in_cache_error(missing)
    with_archives = [entry for entry in entries if entry.package.kind != "git"]
    if with_archives:
        _Fetcher(with_archives, progress, offline=offline, download_only=download_only).run()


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
        unpack_package(entry, archive, entry.unpacked_folder, stop)
        return seal_folder(entry.unpacked_folder)
    except Exception:
        delete_tree(entry.unpacked_folder)  # the disk may be full
        raise


def unpack_package(entry: CacheEntry, archive: Path, folder: Path, stop: StopSignal) -> None:
    """Unpack an archive into an empty folder, and name its package if the archive is bad."""
    try:
        unpack(archive, folder, stop)
    except BadArchive as error:
        raise TfenvError(
            f"Cannot unpack {entry.label}: {error}",
            hint="The download is correct, so the package itself is broken. Choose another version of it.",
        ) from error


class _Fetcher:
    """One run of `fetch`. Each thread takes an entry through its download and its unpacking."""

    def __init__(
        self, entries: Sequence[CacheEntry], progress: Progress, *, offline: bool, download_only: bool
    ) -> None:
        self._entries = sorted(entries, key=lambda entry: entry.archive_bytes, reverse=True)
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
        self._awaited = {entry for entry in entries if not entry.is_fetched}
        self._progress_bar = ExitStack()
        self._advance_bar: Advance = _ignore_bytes
        self._network: tuple[NetworkSettings, Downloader] | None = None
        self._urls: dict[Package, tuple[str, ...]] = {}

    def run(self) -> None:
        with self._progress_bar:
            if self._awaited:
                self._open_download_step()
            else:
                self._open_last_step()
            run_in_threads(self._fetch_entry, self._entries, threads=self._thread_count, stop=self._stop)

    def _open_download_step(self) -> None:
        packages = format_count(len(self._awaited), "package")
        total_bytes = sum(entry.missing_bytes for entry in self._awaited)
        step = self._progress.step(f"Downloading {packages}", total_bytes or None)
        self._advance_bar = self._progress_bar.enter_context(step)

    def _open_last_step(self) -> None:
        """Report the work that is left when every archive is in the cache."""
        label = "Checking the downloaded packages" if self._download_only else "Unpacking the packages"
        self._progress_bar.enter_context(self._progress.step(label))

    def _fetch_entry(self, entry: CacheEntry) -> None:
        try:
            with exclusive_entry_access(entry, self._progress, self._stop):
                self._download_and_unpack(entry)
        except OSError as error:
            error.filename = error.filename or str(entry.folder)  # a failed write names no file
            raise

    def _download_and_unpack(self, entry: CacheEntry) -> None:
        needs_unpacking = not self._download_only and not entry.is_source
        if needs_unpacking and find_intact_tree(entry.unpacked_folder):  # another run has just done it
            self._mark_arrived(entry)
            return
        self._delete_damaged_archive(entry)
        if not entry.archive.exists():
            self._download(entry)
        self._mark_arrived(entry)
        if needs_unpacking:
            self._unpack(entry)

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

    def _download(self, entry: CacheEntry) -> None:
        if self._offline:
            raise not_in_cache_error([entry], problem="has no undamaged copy of")
        with self._state_lock:
            settings, downloader = self._connect()
            if entry.package not in self._urls:
                # Finding addresses on another mirror takes requests, so find them all at once.
                packages = {awaited.package for awaited in self._awaited} | {entry.package}
                self._urls |= download_urls(packages, settings)
            # The bar's total leaves out an archive that turned out to be damaged.
            advance = self._advance_bar if entry in self._awaited else _ignore_bytes
        with self._connection_slots:
            downloader.download(entry, self._urls[entry.package], advance)

    def _connect(self) -> tuple[NetworkSettings, Downloader]:
        """Read the user's network settings on the first download, so that other runs do without them."""
        if self._network is None:
            settings = load_network_settings()
            downloader = Downloader(settings.open_session(), settings.timeout, self._progress, self._stop)
            self._network = (settings, downloader)
        return self._network

    def _mark_arrived(self, entry: CacheEntry) -> None:
        """End the step of downloading after the last download, although unpacking goes on."""
        with self._state_lock:
            was_last = self._awaited == {entry}
            self._awaited.discard(entry)
            if was_last:
                self._progress_bar.close()
                self._open_last_step()

    def _unpack(self, entry: CacheEntry) -> None:
        with self._unpacker_slots, ExitStack() as steps:
            if entry.archive_bytes > _SLOW_TO_UNPACK_BYTES:
                steps.enter_context(self._progress.step(f"Unpacking {entry.label}"))
            unpack_into_cache(entry, entry.archive, self._stop)


def _ignore_bytes(_count: int) -> None:
    """Take the place of a progress bar."""
