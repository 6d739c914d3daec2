"""This module is the command `tfenv run`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from tfenv import store
from tfenv.cli.completion import complete_environment
from tfenv.cli.hand_over import hand_over
from tfenv.cli.terminal import Terminal
from tfenv.platforms import scripts_dir_in
from tfenv.store.activation import make_activated_variables, with_interpreter
from tfenv.store.runnable import check_not_moved, check_python_runs
from tfenv.util.program_search import find_program
from tfenv.workflows.steps.environments import choose_environment
from tfenv.workflows.steps.up_to_date import warn_if_behind


def command(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME|DIR] [--] [COMMAND...]", show_default=False, autocompletion=complete_environment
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
            help="The environment to use.",
            autocompletion=complete_environment,
        ),
    ] = None,
) -> None:
    """Run a command or a Python script in an environment.

    If you name no environment, tfenv uses the project's. Outside a project, it uses the newest.

    A `.py` file runs with the environment's Python. With no command, tfenv starts that Python.
    tfenv ends with the command's own exit code.
    """
    argv = list(words or ())
    if name is None and _starts_with_environment(argv):
        name = argv[0]
        if not _starts_with_own_program(argv):
            argv.pop(0)
    if argv[:1] == ["--"]:
        argv.pop(0)
    terminal = Terminal()
    environment = choose_environment(name, terminal)
    warn_if_behind(environment, terminal)
    argv = with_interpreter(argv, environment.python)
    variables = make_activated_variables(environment.prefix, os.environ)
    program = find_program(argv[0], variables["PATH"])
    check_python_runs(environment)
    check_not_moved(environment, Path(program) if program else None, terminal)
    hand_over(argv, variables)


def _starts_with_environment(words: Sequence[str]) -> bool:
    """Tell whether the first word is meant as an environment, and not as the command."""
    if not words:
        return False
    first = words[0]
    if store.find_environment(first):
        return True
    # In `run thesiss -- python`, the word is a mistyped environment, and the error should say so.
    is_runnable = first.endswith(".py") or find_program(first) is not None
    return len(words) > 1 and words[1] == "--" and not is_runnable


def _starts_with_own_program(words: Sequence[str]) -> bool:
    """Tell whether an environment's name also means its project's program, which often has the same name."""
    environment = store.find_environment(words[0])
    if environment is None or not find_program(words[0], str(scripts_dir_in(environment.prefix))):
        return False
    if environment.record.project is None:
        return False
    if len(words) == 1:
        return True
    # In `run digits python train.py`, a command follows, so `digits` is the environment.
    second = words[1]
    search_path = make_activated_variables(environment.prefix, os.environ)["PATH"]
    is_command = second == "--" or second.endswith(".py") or find_program(second, search_path)
    return not is_command
