"""This module turns bytes into text, in the encodings that people really save files in."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING

from tfenv.errors import BadRequest
from tfenv.progress import format_size

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

MAX_INPUT_BYTES = 8 * 10**6

# PowerShell writes UTF-16, and Notepad's "ANSI" is cp1252. With no such limit, cp1252 is often misread.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]

_STREAM_SAMPLE_BYTES = 512
_WIDEST_CODE_UNIT = 4  # bytes, in UTF-32
_MIN_ASCII_SHARE = 0.1

_NOT_ASCII_TEXT = re.compile(r"[^ -~\t\r\n]+")
_LINE_END = re.compile(r"\r+\n|\r")  # a file that was converted twice has `\r\r\n`


def read_text(path: Path, *, encoding: str | None = None) -> str:
    """Read a text file, and end each of its lines with a plain line feed.

    The encoding is detected unless it is given. Give it for tfenv's own files, which saves time.
    """
    raw = _read_limited(path)
    if encoding:
        text: str | None = raw.decode(encoding, errors="replace")
    else:
        text = decode_text(raw)
    if text is None or "\0" in text:
        raise BadRequest(
            f"{path} is not a text file",
            context="It is binary or incomplete, or its encoding is not UTF-8, UTF-16, UTF-32 or cp1252.",
            hint="Check the path, or save the file as UTF-8.",
        )
    return _LINE_END.sub("\n", text)


def decode_text(raw: bytes) -> str | None:
    """Return the text that the bytes hold, or None if no usual encoding fits them."""
    reading = _best_reading(raw)
    if reading is None:
        return None
    return str(reading)


def detect_stream_encoding(head: bytes) -> str:
    """Return the codec for a stream that starts with these bytes: a UTF-16, `utf_32` or `utf-8-sig`.

    A log can mix UTF-8 with cp1252 anywhere, so its start cannot tell the two apart. Both give
    `utf-8-sig`, as does binary data, and the caller deals with the bytes that are not UTF-8.
    """
    sample_size = min(_STREAM_SAMPLE_BYTES, len(head) - len(head) % _WIDEST_CODE_UNIT)
    reading = _best_reading(head[:sample_size])
    if reading is None or reading.encoding in ("utf_8", "cp1252"):
        return "utf-8-sig"
    return reading.encoding


def _best_reading(raw: bytes) -> "CharsetMatch | None":
    """Return the way to decode the bytes that gives the most ASCII.

    charset-normalizer's own ranking is made for prose, and takes some short UTF-8 files for cp1252, and
    some cp1252 files for Chinese. What tfenv reads is code and logs, which are mostly ASCII.
    """
    import charset_normalizer  # slow to import, and many commands read no file of the user's

    # With no threshold, every encoding that can decode the bytes comes back.
    matches = charset_normalizer.from_bytes(
        raw, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    readings = []
    for match in matches:
        # A cp1252 reading can be filed under a UTF-16 one, since Python gives their texts the same hash.
        readings += [match, *match.submatch]
    plausible = [reading for reading in readings if _is_plausible(reading)]
    return max(plausible, key=_ascii_share, default=None)


def _is_plausible(reading: "CharsetMatch") -> bool:
    """Tell a real reading from chance: nearly any bytes are valid cp1252 or UTF-16."""
    if reading.bom or reading.encoding == "utf_8":
        return True
    return _ascii_share(reading) >= _MIN_ASCII_SHARE


def _ascii_share(reading: "CharsetMatch") -> float:
    text = str(reading)
    ascii_text = _NOT_ASCII_TEXT.sub("", text)
    return len(ascii_text) / max(len(text), 1)


def _read_limited(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_INPUT_BYTES + 1)
    except OSError as error:
        reason = "it is a folder" if path.is_dir() else error.strerror
        raise BadRequest(f"Cannot read {path}: {reason}", hint="Check the path of the file.") from error
    if len(raw) > MAX_INPUT_BYTES:
        raise BadRequest(
            f"{path} is larger than the limit of {format_size(MAX_INPUT_BYTES)}",
            hint="Check that this is the right file.",
        )
    return raw
