"""This module unpacks a large archive while it is being downloaded.

Its hash is not known to be right yet, so the files get no seal here. Until they have one, no run uses them.
"""

import threading

from tfenv.cache.entries import CacheEntry
from tfenv.cache.tree import clear_folder
from tfenv.util.files import delete_tree
from tfenv.util.growing_file import GrowingFile
from tfenv.util.member_writer import BadArchive, Checksums, MemberWriter
from tfenv.util.unpack_stream import STREAMED_SUFFIXES, StreamUnpacker
from tfenv.util.workers import Stopped, StopSignal

_SMALLEST_ARCHIVE_BYTES = 4 * 10**6  # a smaller one is unpacked in a moment
# Bytes that are not checked yet must not fill the disk. Real packages grow to less than 10 times their size.
_MOST_GROWTH = 20


def can_unpack_early(entry: CacheEntry) -> bool:
    """Tell whether an archive is large enough for this to pay, and can be read in order."""
    return entry.archive_bytes >= _SMALLEST_ARCHIVE_BYTES and entry.archive.name.endswith(STREAMED_SUFFIXES)


class EarlyUnpacker:
    """A thread that follows one download. The caller must hold the entry's lock."""

    def __init__(self, entry: CacheEntry, download: GrowingFile, stop: StopSignal) -> None:
        self._entry = entry
        self._download = download
        writer = MemberWriter(entry.unpacked_folder, stop, most_bytes=_MOST_GROWTH * entry.archive_bytes)
        self._unpacker = StreamUnpacker(entry.archive, writer)
        self._has_read_all = False
        self._thread = threading.Thread(target=self._read, daemon=True)

    def start(self) -> None:
        """Empty the entry's folder of files, and begin to fill it."""
        clear_folder(self._entry.unpacked_folder)
        self._thread.start()

    def finish(self) -> Checksums | None:
        """Wait for the last file. Return None if the checked archive must be unpacked in the usual way."""
        self._thread.join()
        if not self._has_read_all or self._download.is_abandoned:
            return None
        try:
            return self._unpacker.finish()
        except BadArchive:
            return None

    def cancel(self) -> None:
        """Stop, and delete what has been unpacked."""
        self._download.abandon()
        self._thread.join()
        delete_tree(self._entry.unpacked_folder)

    def _read(self) -> None:
        try:
            self._unpacker.read(self._download)
        except (BadArchive, Stopped, OSError):
            return  # if the fault is real, the usual way of unpacking meets it too, and reports it
        self._has_read_all = True
