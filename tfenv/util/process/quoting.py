"""This module spells a command so that the user can paste it into a shell."""

import shlex
import subprocess
import sys
from collections.abc import Sequence
from os import PathLike, fspath

Argv = Sequence[str | PathLike[str]]

_WINDOWS_SHELL_OPERATORS = "<>|&^;,()"


def quote_command(argv: Argv) -> str:
    """Return the command as a user would type it on this system."""
    words = [fspath(word) for word in argv]
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(_quote_for_windows(word) for word in words)


def _quote_for_windows(word: str) -> str:
    quoted = subprocess.list2cmdline([word])
    # Beyond what a program needs, cmd and PowerShell need quotes round their own operators.
    has_operator = any(operator in quoted for operator in _WINDOWS_SHELL_OPERATORS)
    if has_operator and '"' not in quoted:
        return f'"{quoted}"'
    return quoted
