"""This module finds the program that the first word of a user's command starts."""

import shutil
import sys

_WINDOWS_SUFFIXES = (".com", ".exe", ".bat", ".cmd")  # what Windows can start without a shell


def find_program(name: str, search_path: str | None = None) -> str | None:
    """Return the file that this name starts, or None if that is no program."""
    program = shutil.which(name, path=search_path)
    # Before Python 3.12, `which` on Windows takes any file that is given with a folder for a program.
    if program and sys.platform == "win32" and not program.lower().endswith(_WINDOWS_SUFFIXES):
        return None
    return program
