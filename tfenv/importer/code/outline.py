"""This module cuts a Python file down to the parts that need a parser, and reads the rest by pattern.

Parsing takes most of the scan's time. Yet most functions are plain: they have no import and no guard, and
use an alias only as in `tf.nn.relu(x, name="a")`. The outline leaves those out, and lists their uses. It
serves only large projects, because some syntax errors in what it leaves out go unnoticed.
"""

import re
import string
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from tfenv.importer.code.aliases import TRACKED_PACKAGES
from tfenv.importer.code.guards import GUARD_WORDS, TEST_NAME, VERSION_WORDS
from tfenv.importer.code.segments import BadBrackets, Segment, make_bare, split_segments

# In bare code, these show Python 2 or a mistake, which only a parse of the whole file can name.
_SUSPECT_TEXTS = ("'", '"', "`", "$", "?", "<>", "\f")
_PYTHON_2_STATEMENTS = [
    re.compile(pattern)
    for pattern in (
        r"print(?<!\wprint) +[\w>]",
        r"exec(?<!\wexec) +\w",
        r"except +[\w.]+ *,",
        r"raise +\w+ *,",
    )
]
_PUNCTUATION_TO_SPACES = str.maketrans(dict.fromkeys(string.punctuation.replace("_", ""), " "))

_WORD = re.compile(r"\w+")
_IMPORTED = re.compile(r"import\b((?:[^\n(]+|\([^)]*\))*)")
_ASSIGNED = re.compile(r"^([\w, \t()=]+)(?::[^=\n]+)?=(?!=)", re.MULTILINE)
# `sign` is what comes next. It tells a call from an assignment, or from a name that goes on in the next line.
_DOTTED_NAME = re.compile(r"(?P<variable>\w+)(?P<suffix>(?:\.\w+)*)[ \t]*(?P<sign>\s*[.\\]|[-+*/]?=(?!=)|.?)")
_BRACKET_OR_KEYWORD = re.compile(r"[()]|=(?<![=!<>:]=)(?!=)")
_KEYWORD_BEFORE = re.compile(r"\s*(\w+)\s*[(,]")  # on reversed text
_SHORT_STATEMENT_CHARACTERS = 80
_LOOK_BACK_CHARACTERS = 200
_MAX_BRACKET_DEPTH = 30  # each call is searched to its end, so deep nesting would take very long

_ordinary_words: set[str] = set()  # those found to be no sign of a guard, in any file so far


class PlainUse(NamedTuple):
    """A use in a plain function, of a variable that may be an alias."""

    variable: str
    suffix: str  # the rest of the dotted name, such as ".nn.relu"
    keyword: str


class Outline(NamedTuple):
    """A file in two parts."""

    source: str  # what must be parsed, with each line where it was
    plain_uses: dict[PlainUse, int]  # each with its first line


def make_outline(source: str) -> Outline | None:
    """Return the outline of a file, or None if the file must be parsed whole."""
    code = make_bare(source)
    if any(text in code for text in _SUSPECT_TEXTS) or any(old.search(code) for old in _PYTHON_2_STATEMENTS):
        return None
    try:
        return _cut(_File(code), source)
    except BadBrackets:
        return None


def _cut(file: "_File", source: str) -> Outline | None:
    aliases = file.mark_imports()
    if aliases is None:
        return None
    if aliases:
        file.mark_aliases(aliases)
        file.mark_guards()
        file.mark_functions_to_parse()
    return Outline(file.cut_source(source), file.list_plain_uses())


class _File:
    """A file's bare code, whose segments are being sorted into those that need a parser and the rest."""

    def __init__(self, code: str) -> None:
        self._code = code
        self._segments = list(split_segments(code, 0, len(code)))
        self._starts = [segment.start for segment in self._segments]
        for segment in self._segments:
            # Short statements cost little, and they show a file that is not Python. Long ones are data.
            is_short = segment.end - segment.start <= _SHORT_STATEMENT_CHARACTERS
            segment.must_be_parsed = segment.kind == "class" or (segment.kind == "other" and is_short)

    def mark_imports(self) -> set[str] | None:
        """Return the words that may be aliases, or None if a tracked `import *` makes any word one."""
        aliases = set()
        for segment, offset in self._find("import"):
            segment.must_be_parsed = True
            text = self._code[segment.start : offset]
            imported = _IMPORTED.match(self._code, offset)
            if imported and any(package in text or package in imported[1] for package in TRACKED_PACKAGES):
                if "*" in imported[1]:
                    return None
                aliases.update(_WORD.findall(imported[1]))
        return aliases - {"as"}

    def mark_aliases(self, aliases: set[str]) -> None:
        """Note each use of the aliases, and of those that top-level statements make from them."""
        waiting = list(aliases)
        while waiting:
            for segment, offset in self._find(waiting.pop()):
                if self._code[offset - 1 : offset] == ".":
                    continue
                segment.alias_offsets.append(offset)
                if segment.kind == "function":
                    continue
                segment.must_be_parsed = True
                if self._may_make_alias(offset):
                    new_aliases = self._list_assigned(segment) - aliases
                    aliases |= new_aliases
                    waiting += new_aliases

    def mark_guards(self) -> None:
        """Note each function that has a sign of a guard. That includes a variable that holds a version."""
        words = set(self._code.translate(_PUNCTUATION_TO_SPACES).split())
        unusual = {word for word in words - _ordinary_words if word in GUARD_WORDS or TEST_NAME.search(word)}
        _ordinary_words.update(words - unusual)
        holds_version = unusual & VERSION_WORDS
        waiting = list(unusual)
        while waiting:
            word = waiting.pop()
            for segment, _offset in self._find(word):
                segment.may_have_guard = True
                if word in holds_version and segment.kind != "function":
                    segment.must_be_parsed = True
                    variables = self._list_assigned(segment) - holds_version
                    holds_version |= variables
                    waiting += variables

    def mark_functions_to_parse(self) -> None:
        for segment in self._segments:
            if segment.alias_offsets and not segment.must_be_parsed:
                is_plain = not segment.may_have_guard and all(map(self._is_plain, segment.alias_offsets))
                segment.must_be_parsed = not is_plain

    def cut_source(self, source: str) -> str:
        lines = source.split("\n")
        outline = [""] * len(lines)
        first = 0
        needs_body = False
        for segment in self._segments:
            last = first + self._code.count("\n", segment.start, segment.end)
            if segment is self._segments[-1]:
                last = len(lines)
            if segment.must_be_parsed:
                outline[first:last] = lines[first:last]
            elif needs_body:
                outline[first] = lines[first].removesuffix(lines[first].lstrip()) + "pass"
            needs_body = segment.kind == "class"
            first = last
        return "\n".join(outline)

    def list_plain_uses(self) -> dict[PlainUse, int]:
        plain = [segment for segment in self._segments if not segment.must_be_parsed]
        uses: dict[PlainUse, int] = {}
        line, counted = 1, 0
        for offset in sorted(offset for segment in plain for offset in segment.alias_offsets):
            line += self._code.count("\n", counted, offset)
            counted = offset
            variable, suffix, sign, end = self._read_dotted_name(offset)
            uses.setdefault(PlainUse(variable, suffix, ""), line)
            if sign == "(":
                for keyword, keyword_offset in self._list_keywords(end):
                    use = PlainUse(variable, suffix, keyword)
                    keyword_line = line + self._code.count("\n", offset, keyword_offset)
                    uses[use] = min(keyword_line, uses.get(use, keyword_line))
        return uses

    def _find(self, word: str) -> Iterator[tuple[Segment, int]]:
        """Yield each place of a whole word. Compiling a pattern for each word would take longer."""
        code = self._code
        offset = code.find(word)
        while offset >= 0:
            end = offset + len(word)
            # The letter in front makes an identifier of a digit too.
            is_in_longer_word = offset and f"a{code[offset - 1]}".isidentifier()
            if not is_in_longer_word and not f"a{code[end : end + 1] or ' '}".isidentifier():
                yield self._segments[bisect_right(self._starts, offset) - 1], offset
            offset = code.find(word, end)

    def _read_dotted_name(self, offset: int) -> tuple[str, str, str, int]:
        match = _DOTTED_NAME.match(self._code, offset)
        assert match is not None  # a word was found at this offset
        return match["variable"], match["suffix"], match["sign"], match.end()

    def _is_plain(self, offset: int) -> bool:
        """Tell whether an alias is only called or read here, so that its meaning stays as it is."""
        _variable, suffix, sign, _end = self._read_dotted_name(offset)
        if sign == "(":
            return not self._code.endswith(("def ", "class "), 0, offset)
        return bool(suffix) and not sign.endswith(("=", ".", "\\")) and not self._may_make_alias(offset)

    def _may_make_alias(self, offset: int) -> bool:
        """Tell whether the name here may be all that is assigned, as in `slim = tf.contrib.slim`."""
        sign = self._read_dotted_name(offset)[2]
        if sign not in ("", ";", ")"):
            return False
        before = self._code[max(offset - _LOOK_BACK_CHARACTERS, 0) : offset].rstrip()
        if sign == ")" and not before.endswith("("):
            return False
        return before.rstrip(" \t\n\\()").endswith("=")

    def _list_assigned(self, segment: Segment) -> set[str]:
        return set(_WORD.findall(" ".join(_ASSIGNED.findall(self._code, segment.start, segment.end))))

    def _list_keywords(self, start: int) -> Iterator[tuple[str, int]]:
        """Yield the keywords of the call whose arguments begin at this offset, each with its own offset."""
        depth = 1
        for token in _BRACKET_OR_KEYWORD.finditer(self._code, start):
            if token[0] != "=":
                depth += 1 if token[0] == "(" else -1
                if not depth:
                    return
                if depth > _MAX_BRACKET_DEPTH:
                    raise BadBrackets
            elif depth == 1:
                end = token.start()
                before = self._code[max(end - _LOOK_BACK_CHARACTERS, start - 1) : end]
                if keyword := _KEYWORD_BEFORE.match(before[::-1]):
                    yield keyword[1][::-1], end - keyword.end(1)
