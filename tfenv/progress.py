"""This module lets the stages say what they are doing, without printing anything themselves."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# A function that a step calls with the number of bytes that it has done since the last call.
Advance = Callable[[int], None]

# This is set while a child may be asking the user something. Progress must not be drawn over the question.
child_may_prompt = threading.Event()


class Progress:
    """A receiver of progress reports, which ignores them all.

    The command line passes a subclass that prints. Any thread may call its methods.
    """

    @contextmanager
    def step(self, label: str, total_bytes: int | None = None) -> Iterator[Advance]:
        """Report a long step for the length of the block, and yield the function that advances it."""
        yield lambda _byte_count: None

    def note(self, text: str) -> None:
        """Report something that the user should know."""

    def warn(self, text: str) -> None:
        """Report something that the user may have to act on."""

    def detail(self, text: str) -> None:
        """Report something that is shown only with `--verbose`."""


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, such as `1 package` or `3 packages`.

    Give `plural` for a noun that does not simply take an "s".
    """
    if count == 1:
        return f"1 {noun}"
    return f"{count} {plural or noun + 's'}"


def format_size(size: int) -> str:
    """Return a number of bytes as people read it, such as `1.2 GB` or `340 MB`."""
    if size >= 10**9:
        return f"{size / 10**9:.1f} GB"
    if size >= 10**6:
        return f"{size / 10**6:.0f} MB"
    if size >= 10**3:
        return f"{size / 10**3:.0f} kB"
    return f"{size} B"
