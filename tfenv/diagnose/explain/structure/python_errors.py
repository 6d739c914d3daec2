"""This module reads the last Python error in a log, with its frames and the errors that led to it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from tfenv.diagnose.explain.segments import Segment
from tfenv.diagnose.explain.structure.frames import FramePlace, find_frames
from tfenv.diagnose.explain.structure.model import Failure

TRACEBACK_START = "Traceback (most recent call last)"
# A line that only reports something. A program goes on after it, even if the line quotes an error.
NOTICE = re.compile(
    r"\W*(?:WARN|INFO|DEBUG|Cause: |.{0,300}?Warning: |[-\d :.]{20,30} [IWE] |[IWE]\d{4} \d\d:|[IW] tensorflow/)"
    r"(?!.*OP_REQUIRES failed)"
)

_ERROR_NAME = re.compile(
    r"""
        (?<![\w.'/\\]) (?:\w{1,40}\.){0,8} (?P<kind>(?:[A-Z]\w{0,60})?Exception|[A-Za-z]\w{0,60}Error)
        (?:\ \(see\ above\ for\ traceback\))? (?::|$)
      | ^(?:[a-z_]\w{0,40}\.){1,8} (?P<other_kind>error|[A-Z][a-z]+[A-Z]\w+):
      | ^(?P<bare_kind>StopIteration|KeyboardInterrupt)\b
    """,
    re.MULTILINE | re.VERBOSE,
)
# What stands before the name of an error in a line of code, or in one that a notebook has numbered.
_CODE = re.compile(r"(?:-+> ?|❱ )?\d+ .*|.*\b(?:except|raise|class|isinstance)\b[\w .,(]*")
# Python prints this before an error in its own clean-up, which changes nothing.
_IGNORED = re.compile(r"(?:Exception ignored|Error in atexit)(?s:.{0,4000}?)\n\w*(?:Error|Exception)\b.*")
_CHAIN_LINK = re.compile(r"During handling of the above|The above exception was")
_MESSAGE_END = re.compile(
    rf"{re.escape(TRACEBACK_START)}|{_CHAIN_LINK.pattern}|Original\sstack\strace|\n[-\d :.]{{20,30}} [IWEF] "
)
_FRAMES_FOLLOW = "Detailed traceback"  # R prints the error first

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
        return _read_cut_off(excerpt, places)

    first = len(names) - 1
    while first > 0 and len(names) - first < _MAX_CHAIN_LENGTH and _is_linked(names[first - 1], names[first]):
        first -= 1
    after_earlier = names[first - 1].end() if first else 0
    start = max(after_earlier, text.rfind(TRACEBACK_START, after_earlier, names[first].start()))

    errors: list[Failure] = []
    starts = [start, *(name.start() for name in names[first:]), len(text)]
    for name, (before, _), (_, limit) in zip(
        names[first:], pairwise(starts), pairwise(starts[1:]), strict=False
    ):
        message = _read_message(text, name.start(), limit, places)
        frames = tuple(place.frame for place in places if before <= place.start < name.start())
        if not frames and _FRAMES_FOLLOW in message:
            frames = tuple(place.frame for place in places if name.end() <= place.start < limit)
        elif not frames and errors:
            frames = errors[0].frames  # this error is quoted in the message of the one before
        kind = name["kind"] or name["other_kind"] or name["bare_kind"]
        errors.insert(0, Failure("python", _quote_error(excerpt, name, message), message, kind, frames))

    last = names[-1].start()
    first_frame = min((place.start for place in places if place.start >= start), default=last)
    whole_text = f"{text[min(first_frame, names[first].start()) : last]}{errors[0].message}"
    return replace(errors[0], earlier=tuple(errors[1:]), text=whole_text), last


def blank_ignored_errors(text: str) -> str:
    """Put spaces in place of each error that Python says it has ignored. The length stays the same."""
    return _IGNORED.sub(lambda ignored: " " * len(ignored[0]), text)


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


def _read_cut_off(excerpt: Segment, places: Sequence[FramePlace]) -> tuple[Failure, int] | None:
    """Return a traceback that has no error. Frames alone may be a warning's, so it must have its heading."""
    start = blank_ignored_errors(excerpt.normalized).rfind(TRACEBACK_START)
    if start < 0:
        return None
    places = [place for place in places if place.start > start]
    offset = places[-1].end - 1 if places else start
    frames = tuple(place.frame for place in places)
    text = excerpt.normalized[start : offset + _MAX_MESSAGE_LENGTH]
    return Failure("python", excerpt.quote_line(offset, offset + 1), "", frames=frames, text=text), offset
