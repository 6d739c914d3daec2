"""This module searches a log for the catalogue's clues, an exit code and its final failure, in one pass."""

import re
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from tfenv.diagnose.catalog import Clue
from tfenv.diagnose.exit_codes import find_exit, parse_exit
from tfenv.diagnose.explain.own_output import read_printed_findings
from tfenv.diagnose.explain.phrases import compile_signature, parse_phrase
from tfenv.diagnose.explain.segments import Segment, split_into_segments
from tfenv.diagnose.explain.structure.final_failure import find_failure, read_fragment
from tfenv.diagnose.explain.structure.model import Failure
from tfenv.diagnose.explain.structure.tool_errors import may_show_failure
from tfenv.diagnose.finding import Finding

_MAX_MATCHES_PER_PHRASE = 16
_ENDING_LENGTH = 600  # how near to the end of the log one of a clue's `endings` must start
_SUCCESS = re.compile(r"finished with exit code 0\s*$")  # PyCharm
_KEPT_EXCERPTS = 3  # the final failure is sought in this many segments: the last that speak of one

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
    failure: Failure | None
    excerpt: str  # the stretch of the log around the failure
    printed_findings: Sequence[Finding]  # those that tfenv itself printed near the end of the log


def scan_log(chunks: Iterable[str], clues: Sequence[Clue]) -> LogScan:
    """Find the first sighting of each clue, the first known exit code, and the final failure."""
    scan, excerpts = _scan_segments(chunks, clues)
    while excerpts:
        excerpt = Segment(excerpts.pop())
        failure = find_failure(excerpt)
        if failure:
            return replace(scan, failure=failure, excerpt=excerpt.normalized)
    return scan


def _scan_segments(chunks: Iterable[str], clues: Sequence[Clue]) -> tuple[LogScan, deque[str]]:
    """Read the log once. Also return the last stretches of it that have the words of a failure."""
    sightings: dict[str, Sighting] = {}
    reported_exit = None
    is_empty = True
    fragment = None
    printed_findings: list[Finding] = []
    excerpts: deque[str] = deque(maxlen=_KEPT_EXCERPTS)
    for segment in split_into_segments(chunks):
        sightings.update(find_clues([clue for clue in clues if clue.key not in sightings], segment))
        if reported_exit is None:
            reported_exit = _find_exit_line(segment)
        if is_empty and segment.is_last:  # this segment is the whole log
            reported_exit = _parse_bare_exit_code(segment) or reported_exit
            fragment = read_fragment(segment)
        if segment.compact:
            is_empty = False
        if may_show_failure(segment):
            excerpts.append(segment.before + segment.raw)
        if segment.is_last:
            printed_findings = read_printed_findings(segment.text)
            if _SUCCESS.search(segment.normalized[-_ENDING_LENGTH:]):
                excerpts.clear()  # the program has survived every error in the log
                fragment = None
    excerpt = fragment.text if fragment else ""
    return LogScan(sightings, reported_exit, is_empty, fragment, excerpt, printed_findings), excerpts


def find_clues(clues: Iterable[Clue], segment: Segment) -> dict[str, Sighting]:
    """Return the first sighting of each clue that a segment shows, by the clue's key."""
    sightings = {clue.key: _find_phrases(clue, segment) or _find_lines(clue, segment) for clue in clues}
    return {key: sighting for key, sighting in sightings.items() if sighting}


def find_messages(clues: Iterable[Clue], failure: Failure) -> dict[str, Sighting]:
    """Return a sighting for each clue that has one of its `messages` in the failure's own words."""
    sightings = {clue.key: _find_message(clue, failure) for clue in clues if clue.messages}
    return {key: sighting for key, sighting in sightings.items() if sighting}


def _find_message(clue: Clue, failure: Failure) -> Sighting | None:
    for error in failure.chain:
        groups = error.find(*clue.messages)
        if groups is not None:
            line = error.quote(lambda part: part.says(*clue.messages))
            return Sighting(line, {name: (value,) for name, value in groups.items() if value})
    return None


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
