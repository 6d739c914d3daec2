"""This module finds the last Python traceback in a program's output."""

import re
from dataclasses import dataclass

TRACEBACK_START = "Traceback (most recent call last):"
_FRAME = re.compile(r'^\s+File "(?P<file>[^"\n]+)", line (?P<line>\d{1,9})', re.MULTILINE)
_ERROR = re.compile(r"^[A-Za-z_][\w.]*(?::|$)", re.MULTILINE)
# Python prints these between an error and the one that it led to.
_CHAIN_ENDINGS = ("another exception occurred:", "the following exception:")
# Python prints this before an error in its own clean-up, which changes nothing.
_IGNORED = ("Exception ignored", "Error in atexit")


@dataclass(frozen=True)
class Traceback:
    """The error that ended a Python program."""

    error: str  # such as `KeyError: 'loss'`, with any lines that follow it
    frames: tuple[tuple[str, int], ...]  # the file and the line of each call, the innermost last
    text: str  # all of it, with the errors that led to this one


def find_last_traceback(output: str) -> Traceback | None:
    """Return the last traceback that Python did not ignore, or None if there is none."""
    pieces = output.split(TRACEBACK_START)  # each but the first is a traceback, and then whatever follows it
    while len(pieces) > 1 and _last_line(pieces[-2]).startswith(_IGNORED):
        pieces.pop()
        pieces[-1] = pieces[-1].rstrip().rpartition("\n")[0]
    error = _ERROR.search(pieces[-1])
    if len(pieces) == 1 or error is None:
        return None

    first = len(pieces) - 1
    while first > 1 and _last_line(pieces[first - 1]).endswith(_CHAIN_ENDINGS):
        first -= 1
    frames = tuple((frame["file"], int(frame["line"])) for frame in _FRAME.finditer(pieces[-1]))
    text = "".join(TRACEBACK_START + piece for piece in pieces[first:])
    return Traceback(pieces[-1][error.start() :].strip(), frames, text)


def _last_line(text: str) -> str:
    return text.rstrip().rpartition("\n")[2]
