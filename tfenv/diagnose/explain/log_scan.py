"""This module searches a log for the catalogue's clues and for an exit code, in one pass."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from tfenv.diagnose.catalog import Clue
from tfenv.diagnose.exit_codes import find_exit, parse_exit
from tfenv.diagnose.explain.phrases import compile_signature, parse_phrase
from tfenv.diagnose.explain.windows import Window, split_into_windows

_MAX_MATCHES_PER_PHRASE = 16
_ENDING_LENGTH = 600  # how near to the end of the log one of a clue's `endings` must start

# What each named group of the signatures matched, such as {"library": ("libcudnn.so.8",)}.
Captures = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Sighting:
    """The line of a log that shows a clue, and the values that the clue's signature captured."""

    line: str
    captures: Captures


@dataclass(frozen=True)
class ReportedExit:
    """An exit code, and the line that reports it."""

    code: int
    line: str


@dataclass(frozen=True)
class LogScan:
    """Everything that one pass over a log found."""

    sightings: Mapping[str, Sighting]  # the first of each clue, by the clue's key
    exit: ReportedExit | None
    is_empty: bool


def scan_log(chunks: Iterable[str], clues: Sequence[Clue]) -> LogScan:
    """Find the first sighting of each clue, and the first exit code that has a known meaning."""
    sightings: dict[str, Sighting] = {}
    reported_exit = None
    is_empty = True
    for window in split_into_windows(chunks):
        for clue in clues:
            if clue.key in sightings:
                continue
            sighting = _find_phrases(clue, window) or _find_lines(clue, window)
            if sighting:
                sightings[clue.key] = sighting
        if reported_exit is None:
            reported_exit = _find_exit_line(window)
        if is_empty and window.is_last:  # this window is the whole log
            reported_exit = _parse_bare_exit_code(window) or reported_exit
        if window.compact:
            is_empty = False
    return LogScan(sightings, reported_exit, is_empty)


def _find_exit_line(window: Window) -> ReportedExit | None:
    mention = find_exit(window.normalized)
    if mention is None:
        return None
    return ReportedExit(mention.code, window.quote_line(mention.start, mention.end))


def _parse_bare_exit_code(window: Window) -> ReportedExit | None:
    """Read a log that is nothing but an exit code, as in `tfenv explain 139`."""
    code = parse_exit(window.normalized.strip())
    if not code:
        return None
    return ReportedExit(code, window.text.strip())


def _find_phrases(clue: Clue, window: Window) -> Sighting | None:
    """Search for the clue's `phrases`, and at the end of the log for its `endings`."""
    matches: list[re.Match[str]] = []
    for phrase in clue.phrases:
        matches += _match_phrase(phrase, window)
    if window.is_last:
        ending_start = max(0, len(window.compact_lower) - _ENDING_LENGTH)
        for ending in clue.endings:
            matches += _match_phrase(f"{ending}$", window, ending_start)
    if not matches:
        return None
    start = window.offset_in_text(matches[0].start())
    last_character = window.offset_in_text(matches[0].end() - 1)
    return Sighting(window.quote_line(start, last_character + 1), _collect_captures(matches, window.compact))


def _match_phrase(written: str, window: Window, start: int = 0) -> Iterable[re.Match[str]]:
    phrase = parse_phrase(written)
    if not window.contains(phrase.prefix):
        return ()  # so most patterns are never even compiled
    matches = compile_signature(phrase.pattern).finditer(window.compact_lower, start)
    return islice(matches, _MAX_MATCHES_PER_PHRASE)


def _find_lines(clue: Clue, window: Window) -> Sighting | None:
    """Search for the clue's `lines`, which are patterns for the start of a line."""
    for pattern in clue.lines:
        match = compile_signature(rf"\n(?i:{pattern})").search(window.normalized)
        if match:
            line = window.quote_line(match.start() + len("\n"), match.end())
            return Sighting(line, _collect_captures([match], window.normalized))
    return None


def _collect_captures(matches: Iterable[re.Match[str]], text: str) -> Captures:
    """Collect the distinct values of each named group. They are cut from `text`, to keep the log's case."""
    captures: dict[str, tuple[str, ...]] = {}
    for match in matches:
        for name in match.groupdict():
            value = text[match.start(name) : match.end(name)]
            earlier_values = captures.get(name, ())
            if value and value not in earlier_values:
                captures[name] = (*earlier_values, value)
    return captures
