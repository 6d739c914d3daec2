"""Printing. Results go to standard output; progress and messages go to standard error."""

import json
import re
import sys
import textwrap
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from tfenv.errors import TfenvError
from tfenv.progress import Advance, Progress, format_size

if TYPE_CHECKING:
    import rich.progress

verbose = False

_CREDENTIAL = re.compile(r"(?<=://)(?!git@)[^/\s]+@")
_SECONDS_BETWEEN_LINES = 10


def result(text: str = "") -> None:
    sys.stdout.write(f"{text}\n")
    sys.stdout.flush()


def message(text: str = "") -> None:
    sys.stderr.write(f"{_without_credentials(text)}\n")
    sys.stderr.flush()


def emit_json(value: object) -> None:
    result(json.dumps(value, indent=2, default=str))


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, *rows]
    widths = [max(len(cell) for cell in column) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def show_error(error: TfenvError, *, as_json: bool) -> None:
    message(f"error: {error}")
    if error.context:
        message(textwrap.indent(error.context.rstrip(), "  "))
    message(f"hint: {error.hint}")
    if as_json:
        parts = {"message": str(error), "context": error.context, "hint": error.hint}
        emit_json({"error": {key: _without_credentials(text) for key, text in parts.items()}})


def show_traceback() -> None:
    import traceback

    message(traceback.format_exc())


def confirm(question: str, yes: bool) -> bool:
    """With no terminal to ask at, only `--yes` agrees."""
    return yes or (sys.stdin is not None and sys.stdin.isatty() and typer.confirm(question, err=True))


def _without_credentials(text: str) -> str:
    return _CREDENTIAL.sub("****@", text)


class ConsoleProgress(Progress):
    """Live bars on a terminal; elsewhere a plain line as each step starts, goes on and ends."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._bars: rich.progress.Progress | None = None

    @contextmanager
    def step(self, label: str, total_bytes: int | None = None) -> Iterator[Advance]:
        start = time.monotonic()
        with (self._bar if sys.stderr.isatty() else self._lines)(label, total_bytes) as advance:
            yield advance
        message(f"{label}: done in {time.monotonic() - start:.1f} s")

    def note(self, text: str) -> None:
        message(text)

    def warn(self, text: str) -> None:
        message(f"warning: {text}")

    def detail(self, text: str) -> None:
        if verbose:
            message(text)

    @contextmanager
    def _lines(self, label: str, total_bytes: int | None) -> Iterator[Advance]:
        done, last_line = 0, time.monotonic()

        def advance(count: int) -> None:
            nonlocal done, last_line
            with self._guard:
                done += count
                if total_bytes and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                    last_line = time.monotonic()
                    message(f"{label}: {format_size(done)} of {format_size(total_bytes)}")

        message(f"{label}...")
        yield advance

    @contextmanager
    def _bar(self, label: str, total_bytes: int | None) -> Iterator[Advance]:
        with self._guard:
            bars = self._bars = self._bars or _start_bars()
            task = bars.add_task(label, total=total_bytes)
        try:
            yield lambda count: bars.advance(task, count)
        finally:
            with self._guard:
                bars.remove_task(task)
                if not bars.tasks:
                    bars.stop()
                    self._bars = None


def _start_bars() -> "rich.progress.Progress":
    from rich import console, progress

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True, highlight=False, markup=False, soft_wrap=True),
        transient=True,
        redirect_stdout=False,
    )
    bars.start()
    return bars
