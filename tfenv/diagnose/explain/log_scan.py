"""Finds the catalogue's clues in a log, in one pass."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice

from tfenv.diagnose.catalog import FORMAT_HINT, Clue
from tfenv.diagnose.exit_codes import find_exit, parse_exit
from tfenv.diagnose.explain.logs import Window, plain_marks, windows
from tfenv.errors import BadRequest

_GAP = ".{0,300}?"
_MAX_MATCHES = 16
_MIN_OPENING = 3
_ENDING_LENGTH = 600
_CAPITAL = re.compile(r"(\\.|\(\?P)|[^\W\da-z]")  # the first branch is syntax, whose case matters
_LITERAL_START = re.compile(r"(?:(?:[^\\.^$*+?{}\[\]|()]|\\\W)(?![*?{]))*")


@dataclass(frozen=True)
class Sighting:
    evidence: str
    values: Mapping[str, tuple[str, ...]]  # what each named group caught


@dataclass(frozen=True)
class Scan:
    sightings: dict[str, Sighting]
    exit: tuple[int, str] | None  # the first exit code that has a meaning, and its line
    is_empty: bool


def scan(chunks: Iterable[str], clues: Iterable[Clue]) -> Scan:
    sought = list(clues)
    sightings: dict[str, Sighting] = {}
    ended, is_empty = None, True
    for window, is_last in windows(chunks):
        for clue in sought:
            if clue.key not in sightings and (sighting := _sight(clue, window, is_last)):
                sightings[clue.key] = sighting
        if ended is None and (found := find_exit(window.plain)):
            code, (start, end) = found
            ended = code, window.line_at(start, end)
        if is_empty and is_last and (alone := parse_exit(window.plain.strip())):
            ended = alone, window.text.strip()
        is_empty = is_empty and not window.squeezed
    return Scan(sightings, ended, is_empty)


def _sight(clue: Clue, window: Window, is_last: bool) -> Sighting | None:
    matches = [match for phrase in clue.phrases for match in _find(phrase, window)]
    if is_last:
        tail = max(0, len(window.folded) - _ENDING_LENGTH)
        matches += [match for ending in clue.endings for match in _find(f"{ending}$", window, tail)]
    if matches:
        start, end = window.unsqueezed(matches[0].start()), window.unsqueezed(matches[0].end() - 1) + 1
        return Sighting(window.line_at(start, end), _caught(matches, window.squeezed))
    for line in clue.lines:
        if match := _compile(rf"\n(?i:{line})").search(window.plain):
            return Sighting(window.line_at(match.start() + 1, match.end()), _caught([match], window.plain))
    return None


def _caught(matches: Iterable[re.Match[str]], text: str) -> dict[str, tuple[str, ...]]:
    values: dict[str, tuple[str, ...]] = {}
    for match in matches:
        for name in match.groupdict():
            value = text[match.start(name) : match.end(name)]  # in the log's own letter case
            if value and value not in values.get(name, ()):
                values[name] = (*values.get(name, ()), value)
    return values


def _find(phrase: str, window: Window, start: int = 0) -> Iterable[re.Match[str]]:
    opening, pattern = _parse_phrase(phrase)
    if not (window.may_hold(opening) and opening in window.folded):
        return ()  # so most patterns are never even compiled
    return islice(_compile(pattern).finditer(window.folded, start), _MAX_MATCHES)


@cache
def _parse_phrase(phrase: str) -> tuple[str, str]:
    """The plain text that it opens with, and its pattern for text in lower case with no white space."""
    squeezed = "".join(plain_marks(phrase).replace(" ... ", _GAP).split())
    pattern = _CAPITAL.sub(lambda found: found[1] or found[0].lower(), squeezed)
    literal = _LITERAL_START.match(pattern)
    opening = re.sub(r"\\(.)", r"\1", literal[0] if literal else "")
    if len(opening) < _MIN_OPENING:
        raise BadRequest(f"The phrase {phrase!r} does not start with plain text", hint=FORMAT_HINT)
    return opening, pattern


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE | re.ASCII)
    except (re.error, OverflowError, RecursionError) as error:
        raise BadRequest(f"The signature {pattern!r} is not valid: {error}", hint=FORMAT_HINT) from error
