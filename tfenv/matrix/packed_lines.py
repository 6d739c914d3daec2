"""This module reads single lines of a file that is compressed with Zstandard, in many small frames."""

from bisect import bisect_right
from functools import lru_cache
from pathlib import Path

import zstandard

_UNPACKED_FRAMES = 2
_READ_BYTES = 64 * 1024


class PackedLines:
    """The lines of a file of Zstandard frames. They stay on the disk, as they would fill 20 MB of memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offsets = [0]  # where each frame starts, and last of all where the file ends
        self._first_lines = [0]  # the number of each frame's first line, and last of all the count of lines
        self._read_frame = lru_cache(maxsize=_UNPACKED_FRAMES)(self._read_lines)
        file_size = path.stat().st_size
        while self._offsets[-1] < file_size:
            lines, end = _unpack_frame(path, self._offsets[-1])
            self._offsets.append(end)
            self._first_lines.append(self._first_lines[-1] + len(lines))

    def __len__(self) -> int:
        return self._first_lines[-1]

    def __getitem__(self, number: int) -> bytes:
        frame = bisect_right(self._first_lines, number) - 1
        return self._read_frame(frame)[number - self._first_lines[frame]]

    def _read_lines(self, frame: int) -> list[bytes]:
        return _unpack_frame(self._path, self._offsets[frame])[0]


def _unpack_frame(path: Path, offset: int) -> tuple[list[bytes], int]:
    """Return the lines of the frame at this offset, and the offset of the next."""
    decompressor = zstandard.ZstdDecompressor().decompressobj()
    text = b""
    with path.open("rb") as file:
        file.seek(offset)
        while not decompressor.eof:
            packed = file.read(_READ_BYTES)
            if not packed:
                raise ValueError("it is cut off")
            text += decompressor.decompress(packed)
        return text.splitlines(), file.tell() - len(decompressor.unused_data)
