"""Finds the catalogue's clues in a log, in one pass."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice

from tfenv.diagnose.catalog import FORMAT_HINT, Clue
from tfenv.diagnose.exit_codes import find_exit, parse_exit
from tfenv.diagnose.logs import Window, plain_marks, windows
from tfenv.errors import BadRequest

_GAP = ".{0,300}?"
_MAX_MATCHES = 16
_MIN_ANCHOR = 3
_ENDING_LENGTH = 600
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
    matches = [match for phrase in clue.phrases for match in islice(_find(phrase, window), _MAX_MATCHES)]
    if is_last:
        tail = max(0, len(window.folded) - _ENDING_LENGTH)
        matches += [match for ending in clue.endings for match in _find(f"{ending}$", window, tail)]
    if matches:
        span = window.unsqueezed(matches[0].start()), window.unsqueezed(matches[0].end() - 1) + 1
    else:
        matches = [match for line in clue.lines if (match := _compile(rf"\n(?:{line})").search(window.plain))]
        if not matches:
            return None
        span = matches[0].start() + 1, matches[0].end()
    values: dict[str, tuple[str, ...]] = {}
    for match in matches:
        for name, value in match.groupdict().items():
            if value and value not in values.get(name, ()):
                values[name] = (*values.get(name, ()), value)
    return Sighting(window.line_at(*span), values)


def _find(phrase: str, window: Window, start: int = 0) -> Iterator[re.Match[str]]:
    """Plain search for the phrase's first words is fast, and spares compiling most patterns at all."""
    anchor, pattern = _parse_phrase(phrase)
    place = window.folded.find(anchor, start)
    while place >= 0:
        if match := _compile(pattern).match(window.squeezed, place):
            yield match
        place = window.folded.find(anchor, place + len(anchor))


@cache
def _parse_phrase(phrase: str) -> tuple[str, str]:
    pattern = "".join(plain_marks(phrase).replace(" ... ", _GAP).split())
    literal = _LITERAL_START.match(pattern)
    anchor = re.sub(r"\\(.)", r"\1", literal[0] if literal else "").lower()
    if len(anchor) < _MIN_ANCHOR:
        raise BadRequest(f"The phrase {phrase!r} does not start with plain text", hint=FORMAT_HINT)
    return anchor, pattern


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.IGNORECASE | re.MULTILINE | re.ASCII)
    except re.error as error:
        raise BadRequest(f"The signature {pattern!r} is not valid: {error}", hint=FORMAT_HINT) from error
