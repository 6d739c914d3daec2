"""`tfenv remove`."""

from typing import Annotated

import typer

from tfenv import store
from tfenv.cli.completion import environment_names
from tfenv.cli.consent import ask_before_losing
from tfenv.cli.options import Json, Yes, chosen_environment
from tfenv.cli.output import ConsoleProgress, emit_json, result
from tfenv.store import changes
from tfenv.workflows import build


def command(
    name: Annotated[
        str, typer.Argument(metavar="NAME|DIR", show_default=False, autocompletion=environment_names)
    ],
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Delete an environment that tfenv made. If you added files or packages to it, ask first."""
    chosen = chosen_environment(name, ready=False)
    removed = {"name": chosen.name, "prefix": chosen.prefix}
    with changes.held(chosen, ConsoleProgress()):
        if environment := store.environment_at(chosen.prefix):  # unless another run has just removed it
            ask_before_losing(environment, build.additions(environment), yes=yes)
            build.remove(environment)
    if json:
        emit_json(removed)
    else:
        result(f"Removed {chosen.name} from {chosen.prefix}")
