"""This module decodes a large bzip2 file on every core, with the standard library.

A bzip2 file is a header, a row of independent blocks, and a checksum of the whole. Each block starts
with the same 48 bits and has a checksum of its own. One block in eight happens to start on a whole
byte, so the file can be cut there into pieces, and each piece can be decoded by its own thread.
"""

import bz2
import io
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO

_HEADER = b"BZh9"  # 9 is the largest size of block, so it suits every file
_BLOCK_START = bytes.fromhex("314159265359")
_CHECKSUM_BYTES = 4
_READ_BYTES = 2**18
# Pieces differ in size, so a few spare ones keep the threads busy. More would fill the memory.
_SPARE_PIECES = 3


class ParallelReader:
    """A stream of a bzip2 file's decoded content, which can be read once from start to end."""

    def __init__(self, file: IO[bytes], threads: int) -> None:
        self._parts = _decode(file, threads)
        self._current_part = io.BytesIO()

    def read(self, size: int) -> bytes:
        """Return up to `size` bytes. The result is empty only at the end of the file."""
        data = self._current_part.read(size)
        while not data:
            part = next(self._parts, None)
            if part is None:
                break
            self._current_part = io.BytesIO(part)
            data = self._current_part.read(size)
        return data

    def close(self) -> None:
        """Stop the threads."""
        self._parts.close()


def _decode(file: IO[bytes], threads: int) -> Generator[bytes, None, None]:
    """Yield the decoded content in parts, on one core if the file cannot be decoded in pieces."""
    position = 0
    try:
        for part in _decode_in_parallel(file, threads):
            position += len(part)
            yield part
    except (OSError, EOFError):
        # A piece fails if the file is several files joined together, or holds those 48 bits by chance.
        # The ordinary decoder reads on from there, and reports a file that is really damaged.
        file.seek(0)
        with bz2.open(file) as stream:
            stream.seek(position)
            while part := stream.read(_READ_BYTES):
                yield part


def _decode_in_parallel(file: IO[bytes], threads: int) -> Iterator[bytes]:
    running: deque[Future[list[bytes]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for piece in _cut_into_pieces(file):
            running.append(pool.submit(_decode_piece, piece))
            if len(running) > threads + _SPARE_PIECES:
                yield from running.popleft().result()
        while running:
            yield from running.popleft().result()


def _decode_piece(piece: bytearray) -> list[bytes]:
    """Decode a piece as if it were a file of its own. The piece is emptied on the way, to save memory."""
    decoder = bz2.BZ2Decompressor()
    decoder.decompress(_HEADER)
    parts = []
    while piece:
        parts.append(decoder.decompress(piece[:_READ_BYTES]))
        del piece[:_READ_BYTES]
    # The decoder returns once it has read all its input, and may still hold most of the last block.
    while part := decoder.decompress(b""):
        parts.append(part)
    return parts


def _cut_into_pieces(file: IO[bytes]) -> Iterator[bytearray]:
    """Yield the compressed data in pieces that each start with a block."""
    piece = bytearray()
    file.seek(len(_HEADER))
    while chunk := file.read(_READ_BYTES):
        piece += chunk
        cut = piece.rfind(_BLOCK_START, -len(chunk))
        if cut > 0:
            yield piece[:cut]
            del piece[:cut]
    # The checksum of the whole file cannot match one piece, so the decoder must not see it.
    yield piece[:-_CHECKSUM_BYTES]
