"""This module colours the words that a reader looks for first: verdicts, results, errors and hints.

It goes by a line's own words, so the code that writes a message needs to know nothing of colour.
"""

import re

# These are the parameters of ANSI's codes. The terminal's theme chooses the shades.
_BOLD = "1"
_DIM = "2"
_RED = "1;31"
_GREEN = "1;32"
_YELLOW = "1;33"
_CYAN = "1;36"

_COLOURS_BY_LABEL = {
    "error": _RED,
    "failed": _RED,
    "warning": _YELLOW,
    "gpu-unproven": _YELLOW,
    "passed": _GREEN,
    "gpu-trained": _GREEN,
    "cpu-trained": _GREEN,
    "hint": _CYAN,
    "fix": _CYAN,
    "info": _BOLD,
    "note": _BOLD,
    "seen": _DIM,
    "skipped": _DIM,
}

# A label starts a line, or follows the name of a cluster's node. A colon or the next column comes after it.
_LABEL = re.compile(
    r"""
      ^[ ]*(?P<with_colon>error|warning|hint|fix|info|note|seen|failed|[gc]pu-trained|gpu-unproven)(?=:)
    | ^(?:\S+:[ ]|\S+[ ]{2,})?(?P<in_column>passed|failed|warning|skipped|[gc]pu-trained|gpu-unproven)
      (?=[ ]{2}|[ ][\w-]+[ ]{2})
    """,
    re.VERBOSE,
)
_HEADING = re.compile(r"[A-Z][\w ,'-]{1,40}:")


def colour_line(line: str) -> str:
    """Return the line with its label in colour and its commands in bold. It may be wrapped already."""
    if _HEADING.fullmatch(line):
        return _paint(line, _BOLD)
    pieces = line.split("`")
    for index in range(1, len(pieces) - 1, 2):  # every second piece is between two backticks
        pieces[index] = _paint(pieces[index], _BOLD)
    line = "`".join(pieces)

    match = _LABEL.match(line)
    if match is None:
        return line
    start, end = match.span("with_colon" if match["with_colon"] else "in_column")
    label = line[start:end]
    return line[:start] + _paint(label, _COLOURS_BY_LABEL[label]) + line[end:]


def _paint(text: str, colour: str) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m"
