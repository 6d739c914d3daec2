"""This module cuts a log into overlapping segments, so that a log of any size takes little memory."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

from tfenv.diagnose.explain.cleanup import clean_log_text, normalize_punctuation

SEGMENT_SIZE = 128 * 1024
MAX_EVIDENCE_LENGTH = 400
_OVERLAP = 4096  # longer than any message that a signature spans
_LENGTH_BEFORE = 32 * 1024  # longer than nearly any traceback
_BLOCK_SIZE = 4  # the bytes in an unsigned int

# A line break, or the stamp that starts one of TensorFlow's messages: `2021-03-01 12:45:24.772944: W `
# or `E0301 12:45:`. The stamp separates lines that have run together.
_MESSAGE_START = re.compile(
    r"\n|(?=\d{4}(?:-\d\d-\d\d)? \d\d:\d\d:\d\d\.\d+: [IWEF] |[IWEF]\d{4} \d\d:\d\d:)"
)
_WORD = re.compile(r"\S+")
_LINE_BREAK = re.compile(r"\s*\n\s*")  # with the white space round it


class Segment:
    """A stretch of a log, in the four forms that searching and quoting need.

    - `text` is the cleaned text. Evidence is quoted from it.
    - `normalized` is `text` with plain quotes and dashes. The two have the same offsets.
    - `compact` is `normalized` without white space, so that no line wrapping can hide a phrase.
    - `compact_lower` is `compact` in lower case. Phrases are searched for in it.
    """

    def __init__(self, raw: str, *, is_last: bool = True, before: str = "") -> None:
        self.raw = raw
        self.before = before  # the raw text that leads up to it, where a long traceback may have started
        self.is_last = is_last
        self.text = clean_log_text(raw)
        self.normalized = normalize_punctuation(self.text)

    @cached_property
    def compact(self) -> str:
        return "".join(self.normalized.split())

    @cached_property
    def compact_lower(self) -> str:
        return self.compact.lower()

    def contains(self, literal: str) -> bool:
        """Tell whether `compact_lower` contains this text.

        Hundreds of phrases are tried on each segment. A look-up in the set of the segment's four-byte
        blocks rules most of them out without a pass over the text.
        """
        own_blocks = self._blocks
        for blocks in _blocks_at_each_alignment(literal):  # `any` would take twice as long
            if own_blocks.issuperset(blocks):
                # A short literal has no whole block. One character is far quicker to look for than several.
                text = self.compact_lower
                return all(character in text for character in literal) and literal in text
        return False

    @cached_property
    def _blocks(self) -> frozenset[int]:
        return frozenset(_split_into_blocks(self.compact_lower.encode(errors="replace")))

    def offset_in_text(self, compact_offset: int) -> int:
        """Return the offset in `text` of the character that is at this offset in `compact`."""
        remaining = compact_offset
        for word in _WORD.finditer(self.text):
            if remaining < len(word[0]):
                return word.start() + remaining
            remaining -= len(word[0])
        return len(self.text)

    def quote_line(self, start: int, end: int) -> str:
        """Return the line that holds this span of `text`, joined where it was wrapped and cut if long."""
        search_start = max(0, start - MAX_EVIDENCE_LENGTH // 2)
        search_end = min(len(self.text), end + MAX_EVIDENCE_LENGTH)
        boundaries = [match.end() for match in _MESSAGE_START.finditer(self.text, search_start, search_end)]
        line_start = max((offset for offset in boundaries if offset <= start), default=search_start)
        line_end = min((offset for offset in boundaries if offset >= end), default=search_end)

        line = _LINE_BREAK.sub(" ", self.text[line_start:line_end].strip())
        if len(line) > MAX_EVIDENCE_LENGTH:
            return line[:MAX_EVIDENCE_LENGTH].rstrip() + "..."
        return line


def split_into_segments(chunks: Iterable[str]) -> Iterator[Segment]:
    """Yield overlapping segments that cover the log. Even an empty log has one."""
    before = pending = ""
    for chunk in chunks:
        for start in range(0, len(chunk), SEGMENT_SIZE):
            pending += chunk[start : start + SEGMENT_SIZE]
            if len(pending) >= SEGMENT_SIZE:
                end = _find_break_before(pending, len(pending))
                yield Segment(pending[:end], is_last=False, before=before)
                next_start = _find_break_before(pending, end - _OVERLAP)
                before = pending[max(0, next_start - _LENGTH_BEFORE) : next_start]
                pending = pending[next_start:]
    yield Segment(pending, before=before)


def _find_break_before(text: str, offset: int) -> int:
    """Find the end of a line, or else of a word, shortly before this offset, so that no number is cut."""
    for separator in ("\n", "\r", " "):
        position = text.rfind(separator, offset - _OVERLAP, offset)
        if position >= 0:
            return position
    return offset


def _split_into_blocks(data: bytes) -> Sequence[int]:
    """Return each whole block of the bytes as a number."""
    whole_length = len(data) - len(data) % _BLOCK_SIZE
    return array("I", data[:whole_length])


@cache
def _blocks_at_each_alignment(literal: str) -> tuple[Sequence[int], ...]:
    """Return the blocks for each way that the literal can lie across a text's blocks.

    A text that contains the literal has every block of at least one of these ways.
    """
    encoded = literal.encode()
    return tuple(_split_into_blocks(encoded[shift:]) for shift in range(_BLOCK_SIZE))
