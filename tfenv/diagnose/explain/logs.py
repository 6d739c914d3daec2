"""Reads a log as people paste and save it, a bounded window at a time."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import BinaryIO

from tfenv.errors import BadRequest
from tfenv.util.files import sniff_encoding

CHUNK_SIZE = 128 * 1024
OVERLAP = 4096  # longer than any message that a signature spans
MAX_EVIDENCE = 400
_BLOCK = 4  # bytes in an unsigned int

# Colour codes, also as a notebook file or a paste spells them once the escape character is lost.
_ESCAPES = re.compile(
    r"\x1b\[[0-?]{0,32}[@-~]|\x1b\][^\x07\x1b\n]{0,256}\x07|\x1b\(B"
    r"|\\(?:u001b|x1b|033)\[[0-9;]{0,32}m|\^\[\[[0-9;]{0,32}m|\ufffd\[[0-9;]{0,32}m|\[[0-9][0-9;]{0,15}m"
)
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]+")
_BINARY = re.compile("[\x01-\x06\x0e-\x1a]")
# What Jupyter, VS Code, Docker, journald, Ray, srun, pip and a quoted reply put before each line.
_LINE_START = re.compile(
    r"""\n\s*(?:(?:
        [>|│┃]
      | \[[DIWEC]\ [-\d:. ]{8,26}\ \w{1,24}\]
      | (?:info|warn|error)\ [\d:.]{8,12}:(?:\ StdErr\ from\ Kernel\ Process)?
      | [\w.-]{1,40}[-_]\d{1,3}\ {1,20}\|
      | [A-Z][a-z]{2}\ [ \d]\d\ [\d:]{8}\ \S{1,64}\ \S{1,64}\[\d{1,8}\]:
      | \d{4}-\d\d-\d\dT[\d:.]{8,18}Z
      | \([\w .]{0,40}pid=\d{1,8}[^)\n]{0,40}\)
      | \#\d{1,3}\ \d{1,5}\.\d{1,3}
      | \[\d{1,3},\d{1,4}\]<std(?:err|out)>:
      | \d{1,4}:(?=\ )
    )[ \t]*){0,4}""",
    re.VERBOSE,
)
# Where one of TensorFlow's own messages starts, which parts lines that have run together.
_MESSAGE_START = re.compile(
    r"\n|(?=\d{4}(?:-\d\d-\d\d)? \d\d:\d\d:\d\d\.\d+: [IWEF] |[IWEF]\d{4} \d\d:\d\d:)"
)
_LOOKALIKES = {
    **dict.fromkeys('"`\u00b4\u00ab\u00bb\u2018\u2019\u201a\u201c\u201d\u201e\u2032\u2033', "'"),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"),
    "\xa0": " ",
    "\uff08": "(",
    "\uff09": ")",
    "\uff1a": ":",
    "\u0130": "I",  # the one letter whose lower case is longer
}
_ESCAPED = {"&#39;": "'", "&#x27;": "'", "&quot;": '"', "&gt;": ">", "&lt;": "<", '\\"': '"', "\\'": "'"}
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_AS_CP1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}


class Window:
    """A stretch of a log. Phrases are sought with all white space gone, so no wrapping can hide one."""

    def __init__(self, raw: str) -> None:
        text = _INVISIBLE.sub("", _ESCAPES.sub("", raw))
        for escaped, plain in _ESCAPED.items():
            text = text.replace(escaped, plain)
        self.text = _LINE_START.sub("\n", "\n" + text.replace("\r", "\n"))
        self.plain = plain_marks(self.text)

    @cached_property
    def squeezed(self) -> str:
        return "".join(self.plain.split())

    @cached_property
    def folded(self) -> str:
        return self.squeezed.lower()

    def may_hold(self, literal: str) -> bool:
        """Rules out most phrases without a pass over the text."""
        return any(blocks <= self._blocks for blocks in _alignments(literal))

    @cached_property
    def _blocks(self) -> frozenset[int]:
        return _blocks_of(self.folded.encode(errors="replace"))

    def unsqueezed(self, offset: int) -> int:
        """Where the character at this offset of `squeezed` is in `text`."""
        for word in re.finditer(r"\S+", self.text):
            if offset < len(word[0]):
                return word.start() + offset
            offset -= len(word[0])
        return len(self.text)

    def line_at(self, start: int, end: int) -> str:
        """The line that holds this span of `text`, joined where it was wrapped and cut to a fair length."""
        low, high = max(0, start - MAX_EVIDENCE // 2), min(len(self.text), end + MAX_EVIDENCE)
        breaks = [found.end() for found in _MESSAGE_START.finditer(self.text, low, high)]
        first = max((place for place in breaks if place <= start), default=low)
        last = min((place for place in breaks if place >= end), default=high)
        line = re.sub(r"\s*\n\s*", " ", self.text[first:last].strip())
        return line if len(line) <= MAX_EVIDENCE else line[:MAX_EVIDENCE].rstrip() + "..."


def _blocks_of(data: bytes) -> frozenset[int]:
    return frozenset(memoryview(data[: len(data) - len(data) % _BLOCK]).cast("I"))


@cache
def _alignments(literal: str) -> tuple[frozenset[int], ...]:
    """Wherever it lies in a text, the text's blocks include all those of one of these."""
    return tuple(_blocks_of(literal.encode()[shift:]) for shift in range(_BLOCK))


def plain_marks(text: str) -> str:
    """Every quote as `'` and every dash as `-`, with the length unchanged."""
    for mark, plain in _LOOKALIKES.items():
        text = text.replace(mark, plain)
    return text


def windows(chunks: Iterable[str]) -> Iterator[tuple[Window, bool]]:
    """Overlapping windows, each with whether it is the last."""
    held = ""
    for chunk in chunks:
        for start in range(0, len(chunk), CHUNK_SIZE):
            held += chunk[start : start + CHUNK_SIZE]
            if len(held) >= CHUNK_SIZE:
                end = _break_before(held, len(held))
                yield Window(held[:end]), False
                held = held[_break_before(held, end - OVERLAP) :]
    yield Window(held), True


def _break_before(text: str, place: int) -> int:
    """A line's end near this place, else a word's, so that no number is cut in two."""
    breaks = (text.rfind(mark, place - OVERLAP, place) for mark in "\n\r ")
    return next((found for found in breaks if found >= 0), place)


def decoded(stream: BinaryIO, name: str) -> Iterator[str]:
    raw = stream.read(CHUNK_SIZE)
    encoding = sniff_encoding(raw)
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape" if "-8" in encoding else "replace")
    text = decoder.decode(raw)
    if len(_BINARY.findall(text[:OVERLAP])) > 2 + len(text[:OVERLAP]) // 50:
        raise BadRequest(
            f"{name} is not a text file",
            hint="Unpack it if it is an archive. If it is a screenshot, copy the text into a file instead.",
        )
    while raw:
        # Bytes that are not UTF-8 come from a Windows code page, most often this one.
        yield text.translate(_AS_CP1252) if _STRAY_BYTE.search(text) else text
        raw = stream.read(CHUNK_SIZE)
        text = decoder.decode(raw)
