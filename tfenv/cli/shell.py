"""`tfenv shell`."""

import os
import shutil
from typing import Annotated

import typer

from tfenv.cli.options import EnvironmentName, chosen_environment
from tfenv.cli.output import message
from tfenv.cli.run import hand_over
from tfenv.editors.shells import SHELLS, shell_command, users_shell
from tfenv.errors import BadRequest


def command(
    name: EnvironmentName = None,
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
    """Open a shell in which `python` and `pip` are the environment's. `exit` leaves it."""
    environment = chosen_environment(name)
    wanted = users_shell() if shell is None else shell
    program = shutil.which(wanted)
    if program is None:
        present = [known for known in SHELLS if shutil.which(known)]
        raise BadRequest(
            f"Cannot find the shell {wanted!r}",
            hint=f"Name one that is installed, such as `--shell {(present or SHELLS)[0]}`.",
        )
    message(f"Entering {environment.name}. Type `exit` to leave.")
    hand_over(*shell_command(program, environment, os.environ))
