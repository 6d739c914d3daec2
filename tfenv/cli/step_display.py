"""This module shows long steps: as live bars on a terminal, and as plain lines in a pipe or a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tfenv.cli.output import print_message
from tfenv.progress import Advance, format_size

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 10


class StepDisplay:
    """This shows every step that is running. Several threads may each run one at the same time."""

    def __init__(self) -> None:
        self._thread_lock = threading.Lock()
        self._bars: rich.progress.Progress | None = None  # None while no step has a bar

    @contextmanager
    def show_step(self, label: str, total_bytes: int | None) -> Iterator[Advance]:
        """Show a step while the block runs, and then say how long it took."""
        start = time.monotonic()
        show = self._show_as_bar if sys.stderr.isatty() else self._show_as_lines
        with show(label, total_bytes) as advance:
            yield advance
        print_message(f"{label}: done in {time.monotonic() - start:.1f} s")

    @contextmanager
    def _show_as_lines(self, label: str, total_bytes: int | None) -> Iterator[Advance]:
        bytes_done = 0
        last_line_time = time.monotonic()

        def advance(more_bytes: int) -> None:
            nonlocal bytes_done, last_line_time
            with self._thread_lock:
                bytes_done += more_bytes
                if total_bytes and time.monotonic() - last_line_time > _SECONDS_BETWEEN_LINES:
                    last_line_time = time.monotonic()
                    print_message(f"{label}: {format_size(bytes_done)} of {format_size(total_bytes)}")

        print_message(f"{label}...")
        yield advance

    @contextmanager
    def _show_as_bar(self, label: str, total_bytes: int | None) -> Iterator[Advance]:
        with self._thread_lock:
            if self._bars is None:
                self._bars = _start_bars()
            bars = self._bars
            task = bars.add_task(label, total=total_bytes)
        try:
            yield lambda more_bytes: bars.advance(task, more_bytes)
        finally:
            with self._thread_lock:
                bars.remove_task(task)
                if not bars.tasks:
                    bars.stop()
                    self._bars = None


def _start_bars() -> "rich.progress.Progress":
    from rich import console, progress  # rich is slow to import, and the quick commands show no bar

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
