"""`tfenv run`."""

import os
import shutil
import signal
import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, NoReturn

import typer

from tfenv import store
from tfenv.cli.completion import environment_names
from tfenv.cli.options import chosen_environment
from tfenv.errors import TfenvError
from tfenv.store.activation import activated


class CommandNotFound(TfenvError):
    exit_code = 127  # as a shell's


def command(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME|DIR] [--] [COMMAND...]", show_default=False, autocompletion=environment_names
        ),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name",
            "-n",
            "--prefix",
            "-p",
            metavar="NAME|DIR",
            help="The environment.",
            autocompletion=environment_names,
        ),
    ] = None,
) -> None:
    """Run a command in an environment: the named one, else the project's, else the newest.

    A `.py` file runs with the environment's Python, and no command at all starts that Python.
    The command gets its arguments and signals as they are, and its exit code is tfenv's.
    """
    argv = list(words or ())
    if name is None and argv and _names_environment(argv):
        name = argv.pop(0)
    if argv[:1] == ["--"]:
        argv.pop(0)
    environment = chosen_environment(name)
    if not argv or argv[0].endswith(".py"):
        argv.insert(0, str(environment.python))
    hand_over(argv, activated(environment.prefix, os.environ))


def hand_over(argv: Sequence[str], variables: Mapping[str, str]) -> NoReturn:
    """Become the command, so that signals and the exit code need no go-between."""
    program = shutil.which(argv[0], path=variables["PATH"])
    if program is None:
        raise CommandNotFound(
            f"{argv[0]!r} is neither an environment nor a command",
            hint="`tfenv list` shows the environments; `tfenv add PACKAGE` installs a package's commands.",
        )
    if sys.platform == "win32":
        import subprocess

        # Windows cannot replace a process. Its console gives Ctrl+C to the command too, which decides.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda _number, _frame: None)
        code = subprocess.call([program, *argv[1:]], env=variables)
        raise typer.Exit(code - 2**32 if code >= 2**31 else code)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec would pass that on
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, [program, *argv[1:]], variables)


def _names_environment(argv: Sequence[str]) -> bool:
    if store.find_environment(argv[0]):
        return True
    return argv[1:2] == ["--"] and not argv[0].endswith(".py") and shutil.which(argv[0]) is None
