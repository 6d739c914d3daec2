"""Decodes a large bzip2 file on every core, with the standard library.

A bzip2 file is a header, a row of independent blocks, and a checksum of the whole. Each block starts
with the same 48 bits and has a checksum of its own. One block in eight happens to start on a whole
byte, so the file can be cut there into pieces, and each piece can be decoded by its own thread.
"""

import bz2
import io
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

_HEADER = b"BZh9"  # 9 is the largest size of block, so it suits every file
_BLOCK_START = bytes.fromhex("314159265359")
_CHECKSUM_BYTES = 4
_READ_BYTES = 2**18
_SPARE_PIECES = 3


class ParallelReader:
    """The decoded content of a bzip2 file, to be read once from start to end."""

    def __init__(self, archive: Path, threads: int) -> None:
        self._parts = _decode(archive, threads)
        self._part = io.BytesIO()

    def read(self, size: int) -> bytes:
        while not (data := self._part.read(size)):
            part = next(self._parts, None)
            if part is None:
                break
            self._part = io.BytesIO(part)
        return data

    def close(self) -> None:
        self._parts.close()


def _decode(archive: Path, threads: int) -> Generator[bytes, None, None]:
    position = 0
    try:
        for part in _decode_in_parallel(archive, threads):
            position += len(part)
            yield part
    except (OSError, EOFError):
        # A piece fails if the file is several files joined together, or holds those 48 bits by chance.
        # The ordinary decoder reads on from there, and reports a file that is really damaged.
        with bz2.open(archive) as stream:
            stream.seek(position)
            while part := stream.read(_READ_BYTES):
                yield part


def _decode_in_parallel(archive: Path, threads: int) -> Iterator[bytes]:
    waiting: deque[Future[list[bytes]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for piece in _cut_into_pieces(archive):
            waiting.append(pool.submit(_decode_piece, piece))
            # Pieces differ in size, so a few spare ones keep the threads busy. More would fill the memory.
            if len(waiting) > threads + _SPARE_PIECES:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()


def _decode_piece(piece: bytearray) -> list[bytes]:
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


def _cut_into_pieces(archive: Path) -> Iterator[bytearray]:
    piece = bytearray()
    with archive.open("rb") as file:
        file.seek(len(_HEADER))
        while chunk := file.read(_READ_BYTES):
            piece += chunk
            cut = piece.rfind(_BLOCK_START, -len(chunk))
            if cut > 0:
                yield piece[:cut]
                del piece[:cut]
    # The checksum of the whole file cannot match one piece, so the decoder must not see it.
    yield piece[:-_CHECKSUM_BYTES]
