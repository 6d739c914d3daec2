"""This module helps to word a message: it joins names, and finds the one that a typing mistake meant."""

from collections.abc import Iterable

_MAX_COMPARED_LENGTH = 80  # difflib is slow on long texts


def join_words(words: Iterable[str], last_joint: str = "and") -> str:
    """Join one or more words as a sentence does: `a, b and c`."""
    *others, last = words
    return f"{', '.join(others)} {last_joint} {last}" if others else last


def find_nearest_name(name: str, known_names: Iterable[str], *, similarity: float = 0.6) -> str | None:
    """Return the known name that is spelled most like this one, or None if none is similar enough.

    `similarity` runs from 0, which accepts any name, to 1, which accepts only the same name.
    """
    import difflib  # slow to import, and only a mistake needs it

    matches = difflib.get_close_matches(name[:_MAX_COMPARED_LENGTH], set(known_names), n=1, cutoff=similarity)
    return matches[0] if matches else None
