"""This module cuts a Python file down to the statements that the scan needs, before it is parsed.

Parsing takes most of the scan's time, and most statements mention no import and no alias. The outline keeps
those that do, and the blocks around them, each on its own line. It is used only for a large project,
because a syntax error in a statement that was left out goes unnoticed.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from tfenv.importer.code.aliases import TRACKED_PACKAGES
from tfenv.importer.code.guards import TEST_NAME, VERSION_NAMES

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
_ROUND_BRACKETS = str.maketrans("[]{}", "()()")
_CLAUSE = re.compile(r"(?:else|elif|except|finally)\b")

# With strings and comments gone, these show Python 2 or a mistake, which only a whole parse can name.
_SUSPECT_CHARACTERS = ("'", '"', "`", "$", "?", "<>", "\0", "\f")
_PYTHON_2_STATEMENT = re.compile(r"(?:print|exec) +[\w>]|(?:except|raise) +[\w.]+ *,")
_TRACKED_IMPORT = re.compile(rf"\b(?:{'|'.join(TRACKED_PACKAGES)})\b")
_ASSIGNMENT = re.compile(r"(?P<targets>[\w, ()=]+)(?::[^=]+)?(?<!=)=(?!=)(?P<value>.*)", re.DOTALL)
_DOTTED_NAME = re.compile(r"[\s(]*[\w.\s]+[\s)]*")
_VERSION_WORDS = (*VERSION_NAMES, "hasattr")


@dataclass(slots=True)
class _Line:
    """A logical line: a simple statement or the header of a block, which may span several lines."""

    start: int  # its first line in the file, from 0
    end: int  # the line after its last
    indent: int
    text: str  # without strings, comments and indentation
    parent: "_Line | None" = None  # the header of its block
    head: "_Line | None" = None  # the `if` of an `else`, or the first decorator of a `def`
    is_kept: bool = False

    def keep(self) -> None:
        line: _Line | None = self
        while line is not None:
            (line.head or line).is_kept = True
            line = line.parent


def make_outline(source: str) -> str | None:
    """Return the file with the other statements blanked, or None if it must be parsed whole."""
    code = _STRING_OR_COMMENT.sub(_blank, source).translate(_ROUND_BRACKETS).replace("\\\n", "(\n)")
    if any(character in code for character in _SUSPECT_CHARACTERS) or _PYTHON_2_STATEMENT.search(code):
        return None
    lines = _split_logical_lines(code)
    if lines is None or not _Marker(lines).mark_needed_lines():
        return None

    source_lines = source.split("\n")
    outline = [""] * len(source_lines)
    open_header = None  # a header that was just kept, and whose block has no statement yet
    for line in lines:
        if (line.head or line).is_kept:
            outline[line.start : line.end] = source_lines[line.start : line.end]
            open_header = line
        elif open_header is not None and line.parent is open_header:
            outline[line.start] = source_lines[line.start][: line.indent] + "pass"
            open_header = None
    return "\n".join(outline)


def _blank(match: re.Match[str]) -> str:
    """Replace a string by a word, with its line breaks and the words of an f-string's fields."""
    text = match[0]
    if text[0] == "#":
        return ""
    if "\n" not in text and "{" not in text:
        return "0"
    words = _WORD.findall(" ".join(_F_STRING_FIELD.findall(text)))
    return "0(" + " ".join(words) + "\n" * text.count("\n") + ")"


def _split_logical_lines(code: str) -> list[_Line] | None:
    """Split the code, and link each line to its block. Return None if the brackets do not match."""
    lines: list[_Line] = []
    open_lines: list[_Line] = []  # the latest line at each level of indentation
    physical_lines = code.split("\n")
    depth = start = 0
    for number, text in enumerate(physical_lines):
        if not depth:
            start = number
        depth += text.count("(") - text.count(")")
        if depth or not text or text.isspace():
            continue
        if start != number:
            text = " ".join(physical_lines[start : number + 1])
        stripped = text.lstrip()
        line = _Line(start, number + 1, len(text) - len(stripped), stripped)
        previous = None
        while open_lines and open_lines[-1].indent >= line.indent:
            previous = open_lines.pop()
        if open_lines:
            line.parent = open_lines[-1]
        if previous and (previous.text[0] == "@" or _CLAUSE.match(stripped)):
            line.head = previous.head or previous
        open_lines.append(line)
        lines.append(line)
    return None if depth else lines


class _Marker:
    """A search for the lines that the scan needs."""

    def __init__(self, lines: list[_Line]) -> None:
        self._lines = lines
        self._text = "\n".join([line.text for line in lines])
        self._offsets = [0]
        for line in lines:
            self._offsets.append(self._offsets[-1] + len(line.text) + 1)

    def mark_needed_lines(self) -> bool:
        """Mark the lines. Return False if all are needed, since after `import *` any word may be a name."""
        aliases = set()
        for line in self._find("import"):
            line.keep()
            if _TRACKED_IMPORT.search(line.text):
                if "*" in line.text:
                    return False
                aliases.update(_WORD.findall(line.text))
        self._follow(aliases - {"import", "from", "as"}, is_version=False)
        self._follow({word for word in _VERSION_WORDS if word in self._text}, is_version=True)
        for line in self._find("return"):
            header = line.parent or line
            for condition in (header.text, line.text):
                is_if = condition.startswith("if")
                if is_if and (header.is_kept or "getattr" in condition or TEST_NAME.search(condition)):
                    line.keep()
        return True

    def _follow(self, words: set[str], *, is_version: bool) -> None:
        """Keep each line that has one of the words, and do the same for the variables that it sets."""
        waiting = list(words)
        while waiting:
            for line in self._find(waiting.pop(), as_attribute=is_version):
                line.keep()
                assignment = _ASSIGNMENT.match(line.text)
                if assignment and (is_version or _DOTTED_NAME.fullmatch(assignment["value"])):
                    new_words = set(_WORD.findall(assignment["targets"])) - words
                    words |= new_words
                    waiting += new_words

    def _find(self, word: str, *, as_attribute: bool = False) -> Iterator[_Line]:
        pattern = _word_pattern(word, as_attribute)
        position = 0
        while match := pattern.search(self._text, position):
            number = bisect_right(self._offsets, match.start())
            yield self._lines[number - 1]
            position = self._offsets[number]


@lru_cache(maxsize=4096)
def _word_pattern(word: str, as_attribute: bool) -> re.Pattern[str]:
    # A pattern that starts with plain text is found many times faster than one that starts with `\b`.
    before = r"\w" if as_attribute else r"[\w.]"
    return re.compile(rf"{word}\b(?<!{before}{word})")
