"""How the stages tell the command line what they are doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]


class Progress:
    """Reports nothing. The command line passes a subclass that prints; any thread may call it."""

    @contextmanager
    def step(self, label: str, total_bytes: int | None = None) -> Iterator[Advance]:
        """A long step. Call the result with each further count of bytes done."""
        yield lambda _done: None

    def note(self, text: str) -> None:
        """Something that the user should know."""

    def warn(self, text: str) -> None:
        """Something that the user may have to act on."""

    def detail(self, text: str) -> None:
        """Shown only with `--verbose`."""


def format_size(size: int) -> str:
    for unit, scale, digits in (("GB", 10**9, 1), ("MB", 10**6, 0), ("kB", 10**3, 0)):
        if size >= scale:
            return f"{size / scale:.{digits}f} {unit}"
    return f"{size} B"
