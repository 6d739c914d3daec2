"""This module lets one thread read a file while another is still writing it."""

import io
import os
import threading
from pathlib import Path
from typing import Any

from tfenv.util.files import rename
from tfenv.util.workers import Stopped


class GrowingFile(io.RawIOBase):
    """A file whose reader waits for the bytes that are not written yet.

    The writer calls `grow_to` as it goes, and then `finish` or `abandon`. The file is open only during
    a read, because Windows cannot rename or delete an open file.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._position = 0
        self._changed = threading.Condition()
        self._size = 0
        self._is_finished = False
        self._is_abandoned = False

    def grow_to(self, size: int) -> None:
        """Say that this many bytes have been written and flushed."""
        with self._changed:
            self._size = size
            self._changed.notify_all()

    def finish(self, new_path: Path) -> None:
        """Say that the file is complete, and give it its final name."""
        with self._changed:
            rename(self._path, new_path)
            self._path = new_path
            self._is_finished = True
            self._changed.notify_all()

    def abandon(self) -> None:
        """Say that the bytes so far may be wrong. Every later read raises `Stopped`."""
        with self._changed:
            self._is_abandoned = True
            self._changed.notify_all()

    @property
    def is_abandoned(self) -> bool:
        """Whether what has been read must be thrown away."""
        return self._is_abandoned

    def readinto(self, buffer: Any) -> int:
        """Fill the buffer with what has been written, and wait if that is nothing."""
        with self._changed:
            self._changed.wait_for(self._can_read)
            if self._is_abandoned:
                raise Stopped
            written_bytes = max(self._size - self._position, 0)
            with self._path.open("rb", buffering=0) as file:
                file.seek(self._position)
                count = file.readinto(memoryview(buffer)[:written_bytes])
        self._position += count
        return count

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Move to an offset from the start or from the position. The end is not known."""
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position}
        self._position = origins[whence] + offset
        return self._position

    def readable(self) -> bool:
        """Return True, as `io.BufferedReader` requires."""
        return True

    def seekable(self) -> bool:
        """Return True, so that `io.BufferedReader` allows `seek`."""
        return True

    def _can_read(self) -> bool:
        return self._size > self._position or self._is_finished or self._is_abandoned
