"""This module downloads one package into the cache. It resumes, retries, and checks the lock's hash."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

import requests

from tfenv.cache.entries import CacheEntry
from tfenv.cache.transfer import CHUNK_BYTES, FEW_ATTEMPTS, TransferFailed, open_transfer
from tfenv.errors import TfenvError
from tfenv.lock.held_downloads import take_held_download
from tfenv.network.credentials import without_credentials
from tfenv.network.outages import remember_outage, working_first
from tfenv.network.settings import NetworkSettings
from tfenv.network.urls import server_address
from tfenv.progress import Advance, Progress
from tfenv.util.growing_file import GrowingFile
from tfenv.util.workers import StopSignal

# Both of these double with each failure in a row.
FIRST_PAUSE_SECONDS = 0.5
FIRST_STALL_SECONDS = 15.0

_ATTEMPTS_WITH_SHORT_TIMEOUT = 2
_MOST_REQUESTS = 200  # the limit for one address, even if each request brings a few new bytes


@dataclass(frozen=True)
class Downloader:
    """What all the downloads of one run share."""

    session: requests.Session
    settings: NetworkSettings
    progress: Progress
    stop: StopSignal

    def download(
        self, entry: CacheEntry, urls: Sequence[str], advance: Advance, growing: GrowingFile
    ) -> None:
        """Download an entry's archive from the first address that works.

        `advance` is called with each further count of bytes. Another thread may read them from `growing`,
        which is the entry's partial download. The caller must hold the entry's lock.
        """
        meter = _ProgressMeter(advance, furthest=entry.partial_bytes)
        take_held_download(entry.package, entry.partial_download)
        meter.move_to(entry.partial_bytes)
        failures = {}
        for url in working_first(urls):
            try:
                self._download_with_retries(entry, url, meter, growing)
            except TransferFailed as failure:
                failures[url] = failure
                if failure.is_outage:
                    remember_outage(server_address(url))
            else:
                return
        error = _download_error(entry, urls, [failures[url] for url in urls])
        error.context = self.settings.add_sources(error.context)
        raise error

    def _download_with_retries(
        self, entry: CacheEntry, url: str, meter: "_ProgressMeter", growing: GrowingFile
    ) -> None:
        """Try one address for as long as it brings new bytes, and a few times more."""
        failures_in_a_row = 0
        for request_number in range(1, _MOST_REQUESTS + 1):
            furthest_before = meter.furthest
            try:
                self._download_once(
                    entry, url, meter, growing, timeout=self._timeout_after(failures_in_a_row)
                )
                return
            except TransferFailed as failure:
                if meter.furthest > furthest_before:
                    failures_in_a_row = 0
                failures_in_a_row += 1
                if failures_in_a_row >= failure.attempts or request_number == _MOST_REQUESTS:
                    raise
                self.progress.note(f"{entry.label}: {failure}; trying again.")
                backoff_seconds = FIRST_PAUSE_SECONDS * 2 ** (failures_in_a_row - 1)
                self.stop.check(after=max(failure.pause_seconds, backoff_seconds))

    def _timeout_after(self, failures_in_a_row: int) -> float:
        """Give up early on a dead connection at first, and in the end give a slow mirror all its time."""
        if failures_in_a_row >= _ATTEMPTS_WITH_SHORT_TIMEOUT:
            return self.settings.timeout
        return min(self.settings.timeout, FIRST_STALL_SECONDS * 2.0**failures_in_a_row)

    def _download_once(
        self, entry: CacheEntry, url: str, meter: "_ProgressMeter", growing: GrowingFile, *, timeout: float
    ) -> None:
        """Complete the partial file with one request, check its hash, and make it the archive."""
        expected_hash = entry.package.sha256.lower()
        with entry.partial_download.open("a+b") as file:
            partial = _PartialFile(file, growing)
            is_complete = partial.size > 0 and partial.sha256 == expected_hash
            if not is_complete:
                with open_transfer(url, self.session, offset=partial.size, timeout=timeout) as transfer:
                    if transfer.offset != partial.size:
                        partial.truncate()
                    for chunk in transfer.chunks:
                        self.stop.check()
                        partial.append(chunk)
                        meter.move_to(partial.size)
                        if _is_far_too_large(partial.size, entry):
                            break
        if partial.sha256 != expected_hash:
            growing.abandon()
            entry.partial_download.unlink()
            raise TransferFailed(
                f"its SHA-256 hash is {partial.sha256}, but the lock says {entry.package.sha256}",
                hint="Someone edited the lock, or the server or a proxy sends a different file. "
                "Check your mirror settings, or run `tfenv lock` to make a new lock.",
                attempts=FEW_ATTEMPTS,
            )
        growing.finish(entry.archive)


@dataclass
class _ProgressMeter:
    """A counter that reports each byte of a file once, however often the download starts again."""

    advance: Advance
    furthest: int

    def move_to(self, position: int) -> None:
        if position > self.furthest:
            self.advance(position - self.furthest)
            self.furthest = position


class _PartialFile:
    """An unfinished download that is hashed as it is written, so that it need not be read again."""

    def __init__(self, file: BinaryIO, growing: GrowingFile) -> None:
        self._file = file
        self._growing = growing
        self._digest = hashlib.sha256()
        self.size = 0
        file.seek(0)
        while chunk := file.read(CHUNK_BYTES):
            self._digest.update(chunk)
            self.size += len(chunk)
        growing.grow_to(self.size)

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()

    def append(self, chunk: bytes) -> None:
        self._file.write(chunk)
        self._file.flush()
        self._digest.update(chunk)
        self.size += len(chunk)
        self._growing.grow_to(self.size)

    def truncate(self) -> None:
        self._growing.abandon()
        self._file.truncate(0)
        self._digest = hashlib.sha256()
        self.size = 0


def _is_far_too_large(size: int, entry: CacheEntry) -> bool:
    """Tell whether a download cannot be the locked file. Going on with it might fill the disk."""
    return entry.archive_bytes > 0 and size > 2 * entry.archive_bytes + CHUNK_BYTES


def _download_error(entry: CacheEntry, urls: Sequence[str], failures: Sequence[TransferFailed]) -> TfenvError:
    """Return an error that gives the first address's failure, and lists the other addresses' below it."""
    first_failure = failures[0]
    lines = []
    for url, failure in zip(urls, failures, strict=True):
        url_without_query = url.partition("?")[0]
        line = without_credentials(url_without_query)
        if failure is not first_failure:
            line += f": {failure}"
        lines.append(line)
    return TfenvError(
        f"Cannot download {entry.label}: {first_failure}", context="\n".join(lines), hint=first_failure.hint
    )
