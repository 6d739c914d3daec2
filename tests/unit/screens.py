"""These helpers make a test's captured output a terminal of 80 columns, and compare it with a snapshot.

To accept new wording, run `UPDATE_SNAPSHOTS=1 pytest tests/unit -k snapshot` and read the diff.
"""

import math
import os
import sys
from pathlib import Path

from tfenv.cli import screen, step_display

SNAPSHOTS = Path(__file__).with_name("snapshots")
COLUMNS = 80
ROWS = 40


def pretend_terminal(monkeypatch, *streams, colour=False):
    """Make "stdout" or "stderr" a terminal, or both. Call it in the test, once pytest captures them."""
    for name in streams or ("stdout", "stderr"):
        monkeypatch.setattr(getattr(sys, name), "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(COLUMNS))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", "" if colour else "1")
    monkeypatch.setattr(screen, "enable_colour_codes", lambda stream: True)  # Windows finds no console here
    # What a slow machine would show is no part of the text.
    monkeypatch.setattr(step_display.step_display, "update", lambda now: None)
    monkeypatch.setattr(step_display, "_SECONDS_BEFORE_LINE", math.inf)


def check_snapshot(name, text):
    path = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text, encoding="utf-8", newline="\n")
    assert text == path.read_text(encoding="utf-8")


def count_rows(text):
    """Return the number of rows that the text fills. A terminal folds a line that is too long."""
    return sum(math.ceil(len(line) / COLUMNS) or 1 for line in text.splitlines())
