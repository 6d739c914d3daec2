"""This module prints. Results go to standard output, and progress and messages go to standard error."""

import json
import sys
import textwrap
from collections.abc import Sequence

from tfenv.network.credentials import hide_credentials

verbose = False  # `run_cli` sets this from `--verbose`


def print_result(text: str = "") -> None:
    """Print a line of the command's answer, which a script may read."""
    sys.stdout.write(f"{text}\n")
    sys.stdout.flush()


def print_message(text: str = "") -> None:
    """Print a line for the user to read. It may quote another program, so any password in it is hidden."""
    sys.stderr.write(f"{hide_credentials(text)}\n")
    sys.stderr.flush()


def print_error(message: str, context: str, hint: str) -> None:
    """Print what went wrong, any details, and what to do next."""
    print_message(f"error: {message}")
    if context:
        print_message(textwrap.indent(context.rstrip(), "  "))
    print_message(f"hint: {hint}")


def print_json(value: object) -> None:
    """Print the command's answer as JSON. Paths and versions become strings."""
    print_result(json.dumps(value, indent=2, default=str))


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return the rows under the header, with each column as wide as its longest cell."""
    all_rows = [header, *rows]
    widths = []
    for column in zip(*all_rows, strict=True):
        widths.append(max(len(cell) for cell in column))
    lines = []
    for row in all_rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)
