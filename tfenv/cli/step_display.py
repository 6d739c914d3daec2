"""This module sees to it that no long wait is silent.

A thread looks at the running steps several times a second. In a terminal it draws a live row for each, or a
spinner if nobody has said what is going on. In a pipe or a log it prints a plain line now and then.
"""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tfenv.cli import output, screen
from tfenv.cli.live_rows import Row, live_rows
from tfenv.cli.step_text import Step, describe_end, describe_progress, format_duration
from tfenv.network.credentials import hide_credentials
from tfenv.progress import Advance, child_may_prompt

_SECONDS_BETWEEN_UPDATES = 0.125
_SECONDS_BEFORE_ROW = 0.3  # a shorter wait would only flicker
_SECONDS_BEFORE_SPINNER = 1.0
_SECONDS_BEFORE_LINE = 1.8  # a quicker step leaves no line
_FEWEST_SECONDS_BETWEEN_LINES = 10
_MOST_SECONDS_BETWEEN_LINES = 60
_MOST_ROWS = 4


class StepDisplay:
    """This shows every step that is running. Several threads may each run one at the same time."""

    def __init__(self) -> None:
        self._thread_lock = threading.Lock()
        self._steps: list[Step] = []
        self._activity: Step | None = None
        self._stop_request = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        """Start the thread that shows progress."""
        self._activity = None
        self._stop_request.clear()
        live_rows.last_print_time = time.monotonic()
        self._thread = threading.Thread(target=self._update_until_stopped, name="progress", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Stop showing progress, and leave the terminal as it was."""
        self._stop_request.set()
        if self._thread:
            self._thread.join()
            self._thread = None
        with suppress(OSError):  # the terminal may be gone
            live_rows.draw([])

    def set_activity(self, label: str | None) -> None:
        """Say what goes on from now, for work that prints its own result. None says that it has ended."""
        self._activity = None if label is None else Step(label, time.monotonic())

    @contextmanager
    def show_step(self, label: str, total_bytes: int | None) -> Iterator[Advance]:
        """Show a step while the block runs. If it was long, say afterwards how long it took."""
        step = Step(hide_credentials(label), time.monotonic(), total_bytes)
        with self._thread_lock:
            is_main_step = not self._steps and threading.current_thread() is threading.main_thread()
            self._steps.append(step)

        def advance(more_bytes: int) -> None:
            with self._thread_lock:
                step.bytes_done += more_bytes

        try:
            yield advance
        finally:
            with self._thread_lock:
                self._steps.remove(step)
        now = time.monotonic()
        was_long = now - step.start_time >= _SECONDS_BEFORE_LINE
        if output.verbose or (was_long and (is_main_step or step.bytes_done)):
            output.print_message(describe_end(step, now))

    def update(self, now: float) -> None:
        """Show how things stand at this time."""
        with self._thread_lock:
            steps = list(self._steps)
            for step in steps:
                if step.bytes_done:
                    step.record_sample(now)
        activity = self._activity
        if activity:
            steps.append(activity)
        if child_may_prompt.is_set():
            live_rows.draw([])
        elif screen.can_redraw(sys.stderr):
            live_rows.draw(_choose_rows(steps, now))
        else:
            _print_due_line(steps, now)

    def _update_until_stopped(self) -> None:
        with suppress(OSError):  # the terminal is gone, which the command's own output will find out
            while not self._stop_request.wait(_SECONDS_BETWEEN_UPDATES):
                self.update(time.monotonic())


step_display = StepDisplay()


def _choose_rows(steps: list[Step], now: float) -> list[Row]:
    silent_seconds = now - live_rows.last_print_time
    if silent_seconds < _SECONDS_BEFORE_ROW:
        return []  # a program such as `tee` may still be printing the last message
    rows = [Row(step.label, describe_progress(step, now), step.fraction_done) for step in steps]
    if not rows and silent_seconds >= _SECONDS_BEFORE_SPINNER:
        return [Row("Working", format_duration(silent_seconds))]
    return rows[:_MOST_ROWS]


def _print_due_line(steps: list[Step], now: float) -> None:
    """Print a line about one step: the one that counts bytes, or else the one that has run longest."""
    if not steps:
        return
    step = next((step for step in steps if step.total_bytes or step.bytes_done), steps[0])
    if step.last_line_time is None:
        is_due = now - max(step.start_time, live_rows.last_print_time) >= _SECONDS_BEFORE_LINE
    else:
        # The lines get rarer as the step goes on, so that a long download does not flood a log.
        pause = max(step.last_line_time - step.start_time, _FEWEST_SECONDS_BETWEEN_LINES)
        is_due = now - step.last_line_time >= min(pause, _MOST_SECONDS_BETWEEN_LINES)
    if not is_due:
        return
    if step.last_line_time is None and not step.bytes_done:
        output.print_message(f"{step.label}...")
    else:
        output.print_message(f"{step.label}: {describe_progress(step, now)}")
    step.last_line_time = now
