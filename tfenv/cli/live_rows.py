"""This module keeps a few rows at the bottom of the terminal that are drawn again and again, for progress.

Everything else is printed inside `erased`, so a message never mixes with those rows.
"""

import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

_BAR_COLUMNS = 12
_SPINNER = "-\\|/"  # every code page has these
_SPINNER_TURNS_PER_SECOND = 8


class Row(NamedTuple):
    """One row of progress. If the terminal is too narrow, the label is cut, and never the figures."""

    label: str
    figures: str
    fraction_done: float | None = None  # None if there is no bar


class LiveRows:
    """These are the rows on standard error. Any thread may call the methods."""

    def __init__(self) -> None:
        self._thread_lock = threading.RLock()
        self._live: Live | None = None  # None while nothing is drawn
        self.last_print_time = time.monotonic()

    def draw(self, rows: Sequence[Row]) -> None:
        """Show these rows in place of the earlier ones."""
        with self._thread_lock:
            if not rows:
                self._erase()
                return
            if self._live is None:
                self._live = _make_live()
            self._live.update(_render(rows))
            self._live.start()
            self._live.refresh()

    @contextmanager
    def erased(self) -> Iterator[None]:
        """Keep the rows off the screen while the block prints, or waits for the user."""
        with self._thread_lock:
            self._erase()
            try:
                yield
            finally:
                self.last_print_time = time.monotonic()

    def _erase(self) -> None:
        if self._live is not None:
            self._live.stop()
            self._live = None


live_rows = LiveRows()


def _make_live() -> "Live":
    from rich.console import Console  # rich is slow to import, and the quick commands draw nothing
    from rich.live import Live

    console = Console(file=sys.stderr, highlight=False, markup=False, emoji=False)
    return Live(
        console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
    )


def _render(rows: Sequence[Row]) -> "RenderableType":
    from rich.console import Group  # rich is slow to import, and the quick commands draw nothing
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    spinner = _SPINNER[int(time.monotonic() * _SPINNER_TURNS_PER_SECOND) % len(_SPINNER)]
    tables = []
    for row in rows:
        table = Table.grid(padding=(0, 1))
        table.add_column()  # rich shrinks this column first, as the others may not wrap
        cells: list[RenderableType] = [Text(f"{spinner} {row.label}", no_wrap=True, overflow="crop")]
        if row.fraction_done is not None:
            table.add_column(width=_BAR_COLUMNS, no_wrap=True)
            cells.append(ProgressBar(total=1, completed=row.fraction_done, width=_BAR_COLUMNS))
        table.add_column(no_wrap=True)
        table.add_row(*cells, f"({row.figures})" if row.fraction_done is None else row.figures)
        tables.append(table)
    return Group(*tables)
