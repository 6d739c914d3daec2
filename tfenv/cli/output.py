"""This module prints. Results go to standard output, and progress and messages go to standard error.

In a terminal, text for people is wrapped and coloured. In a pipe or a file, it is written as it is.
"""

import json
import sys
import textwrap
from collections.abc import Sequence
from typing import TextIO

from tfenv.cli import screen
from tfenv.cli.colours import colour_line
from tfenv.cli.live_rows import live_rows
from tfenv.cli.wrapping import measure, wrap_line
from tfenv.network.credentials import hide_credentials

verbose = False  # `run_cli` sets this from `--verbose`


def print_result(text: str = "") -> None:
    """Print a line of the command's answer, for people to read."""
    _write(sys.stdout, lay_out(text, sys.stdout, screen.find_width(sys.stdout)))


def print_verbatim(text: str) -> None:
    """Print an answer that is for a program, such as a file's content. It is never wrapped or coloured."""
    _write(sys.stdout, text)


def print_json(value: object) -> None:
    """Print the command's answer as JSON. Paths and versions become strings."""
    print_verbatim(json.dumps(value, indent=2, default=str))


def print_message(text: str = "") -> None:
    """Print a line for the user to read. It may quote another program, so any password in it is hidden."""
    _write(sys.stderr, lay_out(hide_credentials(text), sys.stderr, screen.find_width(sys.stderr)))


def print_log(text: str) -> None:
    """Print a traceback or another program's output as a message, but never wrapped or coloured."""
    _write(sys.stderr, hide_credentials(text))


def print_error(message: str, context: str, hint: str) -> None:
    """Print what went wrong, any details, and what to do next."""
    print_message(f"error: {message}")
    if context:
        print_message(textwrap.indent(context.rstrip(), "  "))
    print_message(f"hint: {hint}")


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return the rows under the header, with each column as wide as its longest cell.

    Put the longest column last: in a narrow terminal, that one is wrapped within its own width.
    """
    all_rows = [header, *rows]
    widths = []
    for column in zip(*all_rows, strict=True):
        widths.append(max(measure(cell) for cell in column))
    lines = []
    for row in all_rows:
        cells = [cell + " " * (width - measure(cell)) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def lay_out(text: str, stream: TextIO, width: int | None) -> str:
    """Return the text wrapped at this width, and in colour if the stream takes it. None changes nothing."""
    if width is None:
        return text
    lines = ["\n".join(wrap_line(line, width)) for line in text.split("\n")]
    if screen.can_show_colour(stream):
        lines = [colour_line(line) for line in lines]
    return "\n".join(lines)


def _write(stream: TextIO, text: str) -> None:
    with live_rows.erased():
        stream.write(f"{text}\n")
        stream.flush()
