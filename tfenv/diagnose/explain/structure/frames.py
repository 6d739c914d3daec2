"""This module finds the frames of a traceback, in the forms that Python, notebooks and pytest print."""

import re
from typing import NamedTuple

from tfenv.diagnose.explain.structure.model import Frame

_FUNCTION = r"(?P<function><cell line: \d+>|<?[\w.]{0,80}>?)"
_FRAME_FORMS = (
    # Python: File 'a.py', line 3, in f
    rf"File '(?P<file>[^'\n]{{1,300}})' ?, line \d{{1,9}}(?:,? in ?{_FUNCTION})?",
    # IPython 8, Spyder, pytest and rich: File ~/a.py:3, in f
    rf"^(?:File )?\[?(?P<file>[^\n]{{1,300}}?\.p(?:yx?|xi)):\d{{1,9}}(?:\]\(\S*\))?[,:]? in ?{_FUNCTION}",
    # Older IPython, and Colab, which makes the path a link: a.py in f(x)
    rf"^\[?(?P<file>[^\n]{{1,300}}?\.pyc?)(?:\]\(\S*\))? in (?={_FUNCTION}(?:\(|$))",
    # AutoGraph: /a.py:3 f  *
    rf"^(?P<file>[^\n]{{1,300}}?\.py):\d{{1,9}} {_FUNCTION}(?: +\*+)?$",
    # The cell of a notebook.
    rf"^\[?(?P<file><ipython-input-[\w-]{{1,40}}>|(?:Cell|Input) In ?\[\d+\])(?:[^\n]*? in {_FUNCTION})?",
)
_FRAME_PATTERNS = tuple(re.compile(form, re.MULTILINE) for form in _FRAME_FORMS)
# Notebooks and rich print several lines of code, and point at the one that ran.
_MARKED_LINE = re.compile(r"(?:-+>|❱) ?\d+(?P<source>.*)")
_CLOSING_IMPORT = re.compile(r"\b(from [\w.]+ import [\w ,]+)\s*$")
_MAX_FRAME_LENGTH = 2000
_MAX_SOURCE_LENGTH = 300


class FramePlace(NamedTuple):
    """A frame, and the offsets at which the log's text of it starts and ends."""

    frame: Frame
    start: int
    end: int


def find_frames(text: str) -> list[FramePlace]:
    """Return the frames in a text, in its order."""
    headings = [match for pattern in _FRAME_PATTERNS for match in pattern.finditer(text)]
    headings.sort(key=lambda heading: heading.start())
    limits = [heading.start() for heading in headings[1:]] + [len(text)]
    places = []
    for heading, limit in zip(headings, limits, strict=False):
        body = text[heading.end() : min(limit, heading.end() + _MAX_FRAME_LENGTH)]
        source, length = _find_source(body)
        file = re.sub(r"\\+", "/", heading["file"])
        frame = Frame(file, heading["function"] or "", source.strip()[:_MAX_SOURCE_LENGTH])
        places.append(FramePlace(frame, heading.start(), heading.end() + length))
    return places


def find_lone_line_of_code(text: str) -> tuple[Frame, ...]:
    """Return a frame with no file for the last line that a notebook marks, or else for a closing import."""
    end_of_text = text[-_MAX_FRAME_LENGTH:]
    sources = _MARKED_LINE.findall(end_of_text) or _CLOSING_IMPORT.findall(end_of_text)
    return (Frame("", "", sources[-1].strip()[:_MAX_SOURCE_LENGTH]),) if sources else ()


def _find_source(body: str) -> tuple[str, int]:
    """Return the line of code below a frame's heading, and the offset at which it ends."""
    marked = _MARKED_LINE.search(body)
    if marked:
        return marked["source"], marked.end()
    rest_of_heading, _, below = body.partition("\n")
    if len(rest_of_heading.strip(" *")) > 1:  # the paste has lost its line breaks
        return rest_of_heading, len(rest_of_heading)
    source = below.partition("\n")[0]
    return source, len(rest_of_heading) + len("\n") + len(source)
