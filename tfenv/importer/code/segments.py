"""This module splits Python code into its top-level statements and its classes' members, without parsing it.

It works on bare code: the text with its comments and strings taken out, and with every bracket round.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

_STRING_OR_COMMENT = re.compile(
    r"#[^\n]*"
    r'|"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"""'
    r"|'''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'''"
    r'|"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
    r"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'",
    re.DOTALL,
)
_F_STRING_FIELD = re.compile(r"\{[^{}]*\}")
_WORD = re.compile(r"\w+")
# A subscript gets a mark before its bracket, so that it is not taken for a call.
_ROUND_BRACKETS = (("[", "@("), ("]", ")"), ("{", "("), ("}", ")"), ("\\\n", "\\(\n)"))

_FIRST_WORD = re.compile(r"[ \t]*(@(?!\()|\w*)")
_CLAUSES = frozenset({"else", "elif", "except", "finally"})
_CLASS_HEADER_END = re.compile(r":[ \t]*\n(?:[ \t]*\n)*(?P<indent>[ \t]+)")


class BadBrackets(Exception):
    """The brackets do not match, or are nested too deeply to be read by pattern."""


@dataclass(slots=True)
class Segment:
    """A function, the header of a class, or any other statement."""

    start: int  # offsets in the bare code
    end: int
    kind: Literal["function", "class", "other"]
    must_be_parsed: bool = False
    may_have_guard: bool = False
    alias_offsets: list[int] = field(default_factory=list)


def make_bare(source: str) -> str:
    """Return the bare code. Each line keeps its number."""
    code = _STRING_OR_COMMENT.sub(_blank, source)
    for bracket, replacement in _ROUND_BRACKETS:
        code = code.replace(bracket, replacement)
    return code


def split_segments(code: str, start: int, end: int, indent: str = "") -> Iterator[Segment]:
    """Split the block between two offsets, whose statements have this indentation."""
    for first, last, keyword in _split_statements(code, start, end, indent):
        header = _find_class_header_end(code, first, last) if keyword == "class" else None
        if header is None:
            yield Segment(first, last, "function" if keyword == "def" else "other")
        else:
            yield Segment(first, header.start("indent"), "class")
            yield from split_segments(code, header.start("indent"), last, header["indent"])


def _split_statements(code: str, start: int, end: int, indent: str) -> Iterator[tuple[int, int, str]]:
    """Yield the offsets of each statement, and its first word after any decorators."""
    first_word = _FIRST_WORD.match(code, start)
    keyword = first_word[1] if first_word else ""
    depth = 0
    counted = start
    for line in re.compile(rf"\n(?={indent}(?=[^\s)])(@(?!\()|\w*))").finditer(code, start, end):
        offset = line.end()
        depth += code.count("(", counted, offset) - code.count(")", counted, offset)
        counted = offset
        if depth or line[1] in _CLAUSES:
            continue
        if keyword != "@":
            yield start, offset, keyword
            start = offset
        keyword = line[1]
    if depth + code.count("(", counted, end) - code.count(")", counted, end):
        raise BadBrackets
    yield start, end, keyword


def _find_class_header_end(code: str, start: int, end: int) -> re.Match[str] | None:
    match = _CLASS_HEADER_END.search(code, start, end)
    if match and code.count("(", start, match.end("indent")) == code.count(")", start, match.end("indent")):
        return match
    return None


def _blank(match: re.Match[str]) -> str:
    """Replace a string by a number. Keep its line breaks, and the words that an f-string's fields have."""
    text = match[0]
    if text[0] == "#":
        return ""
    if "\n" not in text and "{" not in text:
        return "0"
    prefix = match.string[max(match.start() - 2, 0) : match.start()]
    words = _WORD.findall(" ".join(_F_STRING_FIELD.findall(text))) if "f" in prefix.lower() else []
    return "0(" + " ".join(words) + "\n" * text.count("\n") + ")"
