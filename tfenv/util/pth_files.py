"""This module spells a folder for a `.pth` file, which adds it to Python's search path.

Python decodes such a file in the user's locale, and cannot start if that fails. So the line is always ASCII.
"""

import os

# This line gives a folder as escaped bytes. Python may read the file twice.
_ESCAPED_FOLDER = (
    "import os, sys; folder = os.fsdecode({folder!r}); "
    "os.path.isdir(folder) and folder not in sys.path and sys.path.append(folder)"
)


def format_pth_line(folder: str) -> str:
    """Return a plain path wherever Python reads it correctly, because editors understand only those."""
    is_plain = folder.isascii() and folder.isprintable() and folder == folder.rstrip()
    return folder if is_plain else _ESCAPED_FOLDER.format(folder=os.fsencode(folder))
