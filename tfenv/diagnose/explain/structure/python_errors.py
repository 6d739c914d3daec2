"""This module reads the last Python error in a log, with its frames and the errors that led to it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tfenv.diagnose.explain.segments import Segment
from tfenv.diagnose.explain.structure.frames import FramePlace, find_frames, find_lone_line_of_code
from tfenv.diagnose.explain.structure.model import Failure, Frame

TRACEBACK_START = "Traceback (most recent call last)"
# A line that only reports something. A program goes on after it, even if the line quotes an error.
NOTICE = re.compile(
    r"""
    \W* (?:
        .{0,40}? \b(?:WARN|INFO|DEBUG) | .{0,300}? Warning:\  | Cause:\       # Python, and AutoGraph
      | [-\d :.]{20,30}\ [IWE]\  | [IWE]\d{4}\ \d\d: | [IW]\ tensorflow/      # TensorFlow's own lines
    )
    (?!.*(?:OP_REQUIRES\ failed|failed\ to\ create\ kernel))                  # these two stop an operation
    """,
    re.VERBOSE,
)

_ERROR_NAME = re.compile(
    r"""
        (?<![\w.'/\\]) (?:\w{1,40}\.){0,8} (?P<kind>(?:[A-Z]\w{0,60})?Exception|[A-Za-z]\w{0,60}Error)
        (?:\ \(see\ above\ for\ traceback\))? (?::(?!\ \d+\.\d)|$)   # with a number, it is a metric
      | ^(?:[a-z_]\w{0,40}\.){1,8} (?P<other_kind>error|[A-Z][a-z]+[A-Z]\w+):
      | ^(?P<bare_kind>StopIteration|KeyboardInterrupt)\b
    """,
    re.MULTILINE | re.VERBOSE,
)
# What stands before the name of an error in a line of code, or in one that a notebook has numbered.
_CODE = re.compile(r"(?:-+> ?|❱ )?\d+ .*|.*\b(?:except|raise|class|isinstance)\b[\w .,(]*")
# Python prints this before an error in its own clean-up, which changes nothing.
_IGNORED = re.compile(r"(?:Exception ignored|Error in atexit)(?s:.{0,4000}?)\n[\w.]*(?:Error|Exception)\b.*")
_CHAIN_LINK = re.compile(r"During handling of the above|The above exception was")
_MESSAGE_END = re.compile(
    rf"{re.escape(TRACEBACK_START)}|{_CHAIN_LINK.pattern}|Original\sstack\strace|\n[-\d :.]{{20,30}} [IWEF] "
)
_FRAMES_FOLLOW = re.compile(r"Detailed traceback|Traceback:")  # R and Streamlit print the error first

_MAX_CHAIN_LENGTH = 8
_MAX_PREFIX_LENGTH = 1500
_MAX_MESSAGE_LINES = 25
_MAX_MESSAGE_LENGTH = 6000
_MAX_GAP_TO_TRACEBACK = 300


def find_python_error(excerpt: Segment) -> tuple[Failure, int] | None:
    """Return the last error and its offset. A paste that ends in a traceback gives one with no message."""
    text = blank_ignored_errors(excerpt.normalized)
    places = find_frames(text)
    names = [name for name in _ERROR_NAME.finditer(text) if _is_raised(name, text, places)]
    if not names:
        return _read_cut_off(excerpt, text, places)

    first = len(names) - 1
    while first > 0 and len(names) - first < _MAX_CHAIN_LENGTH and _is_linked(names[first - 1], names[first]):
        first -= 1
    after_earlier = names[first - 1].end() if first else 0
    start = max(after_earlier, text.rfind(TRACEBACK_START, after_earlier, names[first].start()))

    errors: list[Failure] = []
    borders = [start, *(name.start() for name in names[first:]), len(text)]
    for number, name in enumerate(names[first:]):
        before, limit = borders[number], borders[number + 2]
        message = _read_message(text, name.start(), limit, places)
        frames = _list_frames(places, before, name.start())
        if not frames and _FRAMES_FOLLOW.search(message):
            frames = _list_frames(places, name.end(), limit)
        elif not frames:
            # Either the error before quotes this one, or the paste has lost its headings.
            frames = errors[0].frames if errors else find_lone_line_of_code(text[before : name.start()])
        kind = name["kind"] or name["other_kind"] or name["bare_kind"]
        errors.insert(0, Failure("python", _quote_error(excerpt, name, message), message, kind, frames))

    last = names[-1].start()
    first_frame = min((place.start for place in places if place.start >= start), default=last)
    whole_text = f"{text[min(first_frame, names[first].start()) : last]}{errors[0].message}"
    return replace(errors[0], earlier=tuple(errors[1:]), text=whole_text), last


def blank_ignored_errors(text: str) -> str:
    """Put spaces in place of each error that Python says it has ignored. The length stays the same."""
    return _IGNORED.sub(lambda ignored: " " * len(ignored[0]), text)


def _list_frames(places: Sequence[FramePlace], start: int, end: int) -> tuple[Frame, ...]:
    return tuple(place.frame for place in places if start <= place.start < end)


def _is_raised(name: re.Match[str], text: str, places: Sequence[FramePlace]) -> bool:
    """Tell whether the name of an error starts a report of it, and is not in code or in a warning."""
    line_start = text.rfind("\n", 0, name.start()) + 1
    prefix = text[max(line_start, name.start() - _MAX_PREFIX_LENGTH) : name.start()]
    if "File '" in prefix:
        return bool(places) and "except " not in prefix[-40:]  # a whole traceback that has become one line
    is_alone = name[0].endswith(":") or not prefix
    return is_alone and not (_CODE.fullmatch(prefix) or NOTICE.match(prefix))


def _is_linked(earlier: re.Match[str], later: re.Match[str]) -> bool:
    """Tell whether two errors are parts of one failure. A traceback that nothing links starts another."""
    between = earlier.string[earlier.end() : later.start()]
    message, start_words, _ = between.partition(TRACEBACK_START)
    if not start_words:
        return len(between) < _MAX_MESSAGE_LENGTH or "in user code" in between[:_MAX_GAP_TO_TRACEBACK]
    return not message.strip() or bool(_CHAIN_LINK.search(message[-_MAX_GAP_TO_TRACEBACK:]))


def _read_message(text: str, start: int, limit: int, places: Sequence[FramePlace]) -> str:
    """Return an error's own words. TensorFlow puts the frames that built a graph in the middle of them."""
    end = _MESSAGE_END.search(text, start, limit)
    limit = end.start() if end else limit
    pieces = []
    for place in places:
        if start < place.start < limit:
            pieces.append(text[start : place.start])
            start = place.end
    pieces.append(text[start:limit])
    lines = [line for line in "".join(pieces).splitlines() if line.strip(" ^~")]
    return "\n".join(lines[:_MAX_MESSAGE_LINES])[:_MAX_MESSAGE_LENGTH]


def _quote_error(excerpt: Segment, name: re.Match[str], message: str) -> str:
    """Quote the error's line. If that ends with a colon, add the next one, which has the real words."""
    end = name.end()
    first_line, *later_lines = message.splitlines()
    if first_line.rstrip().endswith(":") and later_lines:
        end = max(end, excerpt.normalized.find(later_lines[0], end) + 1)
    return excerpt.quote_line(name.start(), end)


def _read_cut_off(excerpt: Segment, text: str, places: Sequence[FramePlace]) -> tuple[Failure, int] | None:
    """Return a traceback that has no error. Without its heading, only one that ends the log counts."""
    start = text.rfind(TRACEBACK_START)
    if start < 0 and places and not text[places[-1].end :].strip() and "Fatal Python error" not in text:
        start = places[0].start
    if start < 0:
        return None
    offset = max(start, places[-1].end - 1) if places else start
    line = excerpt.quote_line(offset, offset + 1)
    frames = _list_frames(places, start, len(text))
    return Failure("python", line, "", frames=frames, text=text[start : offset + _MAX_MESSAGE_LENGTH]), offset
