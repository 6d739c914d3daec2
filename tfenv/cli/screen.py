"""This module says what a stream can show: how wide it is, and whether it takes colour and live lines.

Standard output and standard error are judged apart, since a user may send only one of them to a file.
"""

import os
import sys
from contextlib import suppress
from typing import TextIO

USUAL_WIDTH = 80

_ENABLE_VIRTUAL_TERMINAL_PROCESSING = 0x4  # a mode of Windows consoles


def find_width(stream: TextIO) -> int | None:
    """Return the number of columns of the stream's terminal, or None for a pipe or a file."""
    if not stream.isatty():
        return None
    columns = os.environ.get("COLUMNS", "")
    if columns.isdecimal() and int(columns) > 0:
        return int(columns)
    with suppress(OSError):
        return os.get_terminal_size(stream.fileno()).columns or USUAL_WIDTH  # a new terminal may say 0
    return USUAL_WIDTH


def can_redraw(stream: TextIO) -> bool:
    """Tell whether the stream is a terminal in which a line can be erased and drawn again."""
    return stream.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


def can_show_colour(stream: TextIO) -> bool:
    """Tell whether the stream takes colour, and the user has not turned it off."""
    if os.environ.get("NO_COLOR") or not can_redraw(stream):
        return False
    return enable_colour_codes(stream)


def enable_colour_codes(stream: TextIO) -> bool:
    """Make a terminal obey colour codes, and return whether it does. Only Windows has to be asked."""
    if sys.platform != "win32":
        return True
    # These are slow to import, and only Windows has all of them.
    import ctypes
    import msvcrt
    from ctypes import wintypes

    kernel32 = ctypes.WinDLL("kernel32")
    console = wintypes.HANDLE(msvcrt.get_osfhandle(stream.fileno()))
    mode = wintypes.DWORD()
    if not kernel32.GetConsoleMode(console, ctypes.byref(mode)):
        return False  # NUL claims to be a terminal, and is no console
    return bool(kernel32.SetConsoleMode(console, mode.value | _ENABLE_VIRTUAL_TERMINAL_PROCESSING))
