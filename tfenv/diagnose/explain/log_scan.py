"""This module searches a log for the catalogue's clues and for an exit code, in one pass."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from tfenv.diagnose.catalog import Clue
from tfenv.diagnose.exit_codes import find_exit, parse_exit
from tfenv.diagnose.explain.phrases import compile_signature, parse_phrase
from tfenv.diagnose.explain.segments import Segment, split_into_segments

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
    for segment in split_into_segments(chunks):
        for clue in clues:
            if clue.key in sightings:
                continue
            sighting = _find_phrases(clue, segment) or _find_lines(clue, segment)
            if sighting:
                sightings[clue.key] = sighting
        if reported_exit is None:
            reported_exit = _find_exit_line(segment)
        if is_empty and segment.is_last:  # this segment is the whole log
            reported_exit = _parse_bare_exit_code(segment) or reported_exit
        if segment.compact:
            is_empty = False
    return LogScan(sightings, reported_exit, is_empty)


def _find_exit_line(segment: Segment) -> ReportedExit | None:
    mention = find_exit(segment.normalized)
    if mention is None:
        return None
    return ReportedExit(mention.code, segment.quote_line(mention.start, mention.end))


def _parse_bare_exit_code(segment: Segment) -> ReportedExit | None:
    """Read a log that is nothing but an exit code, as in `tfenv explain 139`."""
    code = parse_exit(segment.normalized.strip())
    if not code:
        return None
    return ReportedExit(code, segment.text.strip())


def _find_phrases(clue: Clue, segment: Segment) -> Sighting | None:
    """Search for the clue's `phrases`, and at the end of the log for its `endings`."""
    matches: list[re.Match[str]] = []
    for phrase in clue.phrases:
        matches += _match_phrase(phrase, segment)
    if segment.is_last:
        ending_start = max(0, len(segment.compact_lower) - _ENDING_LENGTH)
        for ending in clue.endings:
            matches += _match_phrase(f"{ending}$", segment, ending_start)
    if not matches:
        return None
    start = segment.offset_in_text(matches[0].start())
    last_character = segment.offset_in_text(matches[0].end() - 1)
    return Sighting(
        segment.quote_line(start, last_character + 1), _collect_captures(matches, segment.compact)
    )


def _match_phrase(written: str, segment: Segment, start: int = 0) -> Iterable[re.Match[str]]:
    phrase = parse_phrase(written)
    if not segment.contains(phrase.prefix):
        return ()  # so most patterns are never even compiled
    matches = compile_signature(phrase.pattern).finditer(segment.compact_lower, start)
    return islice(matches, _MAX_MATCHES_PER_PHRASE)


def _find_lines(clue: Clue, segment: Segment) -> Sighting | None:
    """Search for the clue's `lines`, which are patterns for the start of a line."""
    for pattern in clue.lines:
        match = compile_signature(rf"\n(?i:{pattern})").search(segment.normalized)
        if match:
            line = segment.quote_line(match.start() + len("\n"), match.end())
            return Sighting(line, _collect_captures([match], segment.normalized))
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
