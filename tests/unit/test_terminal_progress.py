"""No long wait is silent, and progress never garbles a message. The tests move a clock of their own."""

import io
import re
import sys
import threading
from types import SimpleNamespace

import pytest

from tfenv.cli import live_rows, output, step_display
from tfenv.cli.step_display import StepDisplay
from tfenv.cli.step_text import Step, describe_progress
from tfenv.cli.terminal import Terminal
from tfenv.probe.model import Stage

MB = 10**6


class Screen(io.StringIO):
    """This terminal obeys the codes that move the cursor up and erase a line, and ignores the rest."""

    def isatty(self):
        return True

    @property
    def rows(self):
        rows, row, column = [""], 0, 0
        for piece in re.split(r"(\x1b\[[\d;?]*\w|\r|\n)", self.getvalue()):
            if piece in ("\r", "\n"):
                row, column = row + (piece == "\n"), 0
                rows += [""] * (row + 1 - len(rows))
            elif piece == "\x1b[1A":
                row -= 1
            elif piece == "\x1b[2K":
                rows[row] = ""
            elif not piece.startswith("\x1b"):
                rows[row] = rows[row][:column] + piece + rows[row][column + len(piece) :]
                column += len(piece)
        return [text.rstrip() for text in rows if text.strip()]


@pytest.fixture
def display(monkeypatch):
    """The display has no thread. Its method `wait` lets time pass, and updates it as the thread would."""
    clock = SimpleNamespace(now=0.0)
    for module in (step_display, live_rows):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(live_rows.live_rows, "last_print_time", 0.0)
    monkeypatch.setattr(output, "verbose", False)
    made = StepDisplay()
    monkeypatch.setattr("tfenv.cli.terminal.step_display", made)

    def wait(seconds):
        clock.now += seconds
        made.update(clock.now)

    made.wait = wait
    yield made
    made.stop()


@pytest.fixture
def open_screen(monkeypatch):
    """Put a terminal in the place of standard error. pytest would undo that if a fixture did it at once."""

    def open_():
        for name, value in {"COLUMNS": "80", "LINES": "40", "TERM": "xterm", "NO_COLOR": "1"}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("rich.console.detect_legacy_windows", lambda: False)
        monkeypatch.setattr(sys, "stderr", Screen())
        return sys.stderr

    return open_


def test_a_download_shows_bytes_speed_and_time_left_within_the_width(display, open_screen):
    screen = open_screen()
    with display.show_step("Downloading a package with a name that is much too long", 3100 * MB) as advance:
        advance(450 * MB)
        display.wait(10)
        (row,) = screen.rows
        assert row[2:].startswith("Downloading a")
        assert row.endswith(" 450 MB of 3.1 GB, 45 MB/s, 59 s left")
        assert len(row) <= 80
    assert screen.rows == ["Downloading a package with a name that is much too long: 450 MB in 10 s"]


def test_a_message_does_not_mix_with_the_live_rows(display, open_screen):
    screen = open_screen()
    with display.show_step("Installing", None), display.show_step("Compiling", None):
        display.wait(1)
        output.print_message("warning: Careful.")
        display.wait(3)
        assert [row.lstrip("-\\|/ ") for row in screen.rows] == [
            "warning: Careful.",
            "Installing (4 s)",
            "Compiling (4 s)",
        ]
    assert screen.rows == ["warning: Careful.", "Installing: done in 4 s"]


def test_a_wait_that_nobody_announced_gets_a_spinner_which_leaves_nothing(display, open_screen):
    screen = open_screen()
    display.wait(0.5)
    assert screen.rows == []
    display.wait(1.5)
    assert screen.rows[0].endswith("Working (2 s)")
    display.stop()
    assert screen.rows == []
    assert screen.getvalue().count("\x1b[?25l") == screen.getvalue().count("\x1b[?25h")  # the cursor is back


def test_nothing_is_drawn_over_a_question(display, open_screen, monkeypatch):
    screen = open_screen()
    waiting = threading.Thread(target=display.wait, args=(5,))

    def ask(question, err):
        waiting.start()
        waiting.join(0.1)
        return screen.rows == []

    monkeypatch.setattr(sys, "stdin", Screen())
    monkeypatch.setattr("typer.confirm", ask)
    display.wait(5)
    assert Terminal().confirm("Delete it?")
    waiting.join()


def test_a_pasted_log_ends_at_the_first_end_key(cli, monkeypatch):
    class Keyboard(io.RawIOBase):
        """A terminal reports the end once, and then waits for more."""

        def __init__(self):
            self.typed = [b"Could not find TensorRT\n", b""]

        def readable(self):
            return True

        def isatty(self):
            return True

        def readinto(self, buffer):
            line = self.typed.pop(0)
            buffer[: len(line)] = line
            return len(line)

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Keyboard())))
    explained = cli("explain", "-")
    assert (explained.returncode, "[harmless]" in explained.stdout) == (0, True), explained.stderr


def test_the_running_stage_is_named(display, open_screen):
    screen = open_screen()
    Terminal().show_stage(Stage("gradients", "passed"))
    display.wait(3)
    assert screen.rows[0].endswith("Test 9 of 12: training (3 s)")


def test_a_quick_step_leaves_no_line_unless_verbose(display, capsys, monkeypatch):
    for verbose in (False, True):
        monkeypatch.setattr(output, "verbose", verbose)
        with display.show_step("Reading", None):
            display.wait(1)
        assert capsys.readouterr().err == ("Reading: done in 1 s\n" if verbose else "")


def test_a_pipe_gets_plain_lines_that_grow_rarer(display, capsys):
    with display.show_step("Downloading", 1000 * MB) as advance:
        for _ in range(100):
            advance(10 * MB)
            display.wait(1)
    assert capsys.readouterr().err.splitlines() == [
        "Downloading: 20 MB of 1.0 GB, 10 MB/s, 98 s left",
        "Downloading: 120 MB of 1.0 GB, 10 MB/s, 88 s left",
        "Downloading: 240 MB of 1.0 GB, 10 MB/s, 76 s left",
        "Downloading: 480 MB of 1.0 GB, 10 MB/s, 52 s left",
        "Downloading: 960 MB of 1.0 GB, 10 MB/s, 4 s left",
        "Downloading: 1.0 GB in 2 min",
    ]


def test_a_pipe_hears_of_a_slow_step_and_never_gets_a_spinner(display, capsys):
    display.wait(60)
    with display.show_step("Solving", None):
        display.wait(2)
    assert capsys.readouterr().err == "Solving...\nSolving: done in 2 s\n"


def test_the_speed_is_that_of_the_last_seconds():
    step = Step("Downloading", 0, 1000 * MB, bytes_done=500 * MB)
    for second in range(1, 31):
        step.record_sample(second)
    assert describe_progress(step, 30) == "500 MB of 1.0 GB, 0 B/s"


@pytest.mark.parametrize("total", [None, MB])
def test_no_time_left_is_made_up_for_an_unknown_size(total):
    assert describe_progress(Step("Downloading", 0, total, bytes_done=20 * MB), 2) == "20 MB, 10 MB/s"


def test_the_thread_ends_with_the_command(cli):
    cli("list")
    assert "progress" not in [thread.name for thread in threading.enumerate()]
