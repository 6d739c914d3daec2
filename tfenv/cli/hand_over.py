"""This module hands tfenv's process over to the user's own program, for `run` and `shell`."""

import os
import signal
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn

import typer

from tfenv.cli.step_display import step_display
from tfenv.errors import CommandNotFound
from tfenv.util.program_search import find_program


def hand_over(argv: Sequence[str], variables: Mapping[str, str]) -> NoReturn:
    """Replace this process with the program, so that it gets signals directly and sets the exit code."""
    program = find_program(argv[0], variables["PATH"])
    if program is None:
        raise CommandNotFound(
            f"{argv[0]!r} is neither an environment nor a command",
            hint="To see the environments, run `tfenv list`. To install a command, run `tfenv add PACKAGE`.",
        )
    step_display.stop()  # from here on, the terminal is the program's
    if sys.platform == "win32":
        import subprocess  # it is slow to import, and the other systems do not need it

        # Windows cannot replace a process, so tfenv waits. The program gets Ctrl+C too, and decides.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda _number, _frame: None)
        exit_code = subprocess.call([program, *argv[1:]], env=variables)
        if exit_code >= 2**31:
            exit_code -= 2**32  # Windows reports it as unsigned, and Python can exit only with a signed one
        raise typer.Exit(exit_code)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the program would too
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, [program, *argv[1:]], variables)
