"""This module is the command `tfenv shell`."""

import os
import shutil
from typing import Annotated

import typer

from tfenv.cli import options
from tfenv.cli.hand_over import hand_over
from tfenv.cli.output import print_message
from tfenv.cli.terminal import Terminal
from tfenv.editors.shells import SHELLS, find_user_shell, shell_command
from tfenv.errors import BadRequest
from tfenv.store.runnable import check_not_moved, check_python_runs
from tfenv.workflows.steps.environments import choose_environment
from tfenv.workflows.steps.up_to_date import warn_if_behind


def command(
    name: options.EnvironmentName = None,
    shell: Annotated[
        str | None,
        typer.Option(
            "--shell",
            metavar="PROGRAM",
            help=f"{', '.join(SHELLS)}, or a path. Default: the one that you use.",
            autocompletion=lambda: list(SHELLS),
            show_default=False,
        ),
    ] = None,
) -> None:
    """Open a shell in which `python` and `pip` belong to the environment. Type `exit` to leave it."""
    terminal = Terminal()
    environment = choose_environment(name, terminal)
    warn_if_behind(environment, terminal)
    program = _find_shell(find_user_shell() if shell is None else shell)
    check_python_runs(environment)
    check_not_moved(environment, None, terminal)
    print_message(f"Entering {environment.name}. Type `exit` to leave.")
    argv, variables = shell_command(program, environment, os.environ)
    hand_over(argv, variables)


def _find_shell(name: str) -> str:
    program = shutil.which(name)
    if program is None:
        installed = [known for known in SHELLS if shutil.which(known)]
        example = installed[0] if installed else SHELLS[0]
        raise BadRequest(
            f"Cannot find the shell {name!r}",
            hint=f"Name one that is installed, such as `--shell {example}`.",
        )
    return program
