"""This module reads the bytes of a log as text, a chunk at a time, in whichever encoding it was saved."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

from tfenv.errors import BadRequest
from tfenv.util.text import detect_stream_encoding

_CHUNK_BYTES = 128 * 1024

# The control characters that no terminal uses, and how many of them a text may have near its start.
_BINARY_CHARACTER = re.compile("[\x01-\x06\x0e-\x1a]")
_BINARY_SAMPLE_LENGTH = 4096
_TOLERATED_COUNT = 2
_CHARACTERS_PER_EXTRA_TOLERATED = 50

# The error handler `surrogateescape` turns a byte that is not UTF-8 into the character 0xDC00 + byte.
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_ESCAPED_BYTE_TO_CP1252 = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)
}


def decode_log(stream: BinaryIO, name: str) -> Iterator[str]:
    """Yield the text of a log in chunks. A file that is not text is refused, under this name."""
    raw = stream.read(_CHUNK_BYTES)
    encoding = detect_stream_encoding(raw)
    error_handler = "surrogateescape" if encoding == "utf-8-sig" else "replace"
    decoder = codecs.getincrementaldecoder(encoding)(error_handler)
    text = decoder.decode(raw)
    if _looks_binary(text):
        raise BadRequest(
            f"{name} is not a text file",
            hint="If it is a zip file, unpack it first. If it is a screenshot, copy the text into a file.",
        )
    while raw:
        yield _decode_escaped_bytes(text)
        raw = stream.read(_CHUNK_BYTES)
        text = decoder.decode(raw)


def _looks_binary(text: str) -> bool:
    sample = text[:_BINARY_SAMPLE_LENGTH]
    tolerated = _TOLERATED_COUNT + len(sample) // _CHARACTERS_PER_EXTRA_TOLERATED
    return len(_BINARY_CHARACTER.findall(sample)) > tolerated


def _decode_escaped_bytes(text: str) -> str:
    """Read the bytes that were not UTF-8 as cp1252, which is the most common Windows code page."""
    if _ESCAPED_BYTE.search(text):  # searching is much faster than translating
        return text.translate(_ESCAPED_BYTE_TO_CP1252)
    return text
