"""This module is the command `tfenv add`."""

from typing import Annotated

import typer

from tfenv.cli import options
from tfenv.cli.completion import complete_environment
from tfenv.cli.output import print_json, print_result
from tfenv.cli.terminal import Terminal
from tfenv.workflows.add import add_to_environment, add_to_project
from tfenv.workflows.steps.environments import choose_environment
from tfenv.workflows.steps.projects import using_current_project


def command(
    packages: Annotated[list[str], typer.Argument(metavar="PACKAGE...", show_default=False)],
    name: Annotated[
        str | None,
        typer.Option(
            "--name",
            "-n",
            metavar="NAME|DIR",
            help="Add to this environment alone, not to the project.",
            autocompletion=complete_environment,
        ),
    ] = None,
    yes: options.Yes = False,
    json: options.Json = False,
) -> None:
    """Add packages to the project file, its lock and its environment, or to none of them.

    Outside a project, they go to the newest environment and its own lock.
    """
    terminal = Terminal(as_json=json, yes=yes)
    with using_current_project(ignore=name is not None) as project:
        if project:
            added = add_to_project(project, packages, terminal)
        else:
            added = add_to_environment(choose_environment(name, terminal), packages, terminal)

    environment = added.environment
    if json:
        print_json({"prefix": environment.prefix if environment else None, "files": added.files})
        return
    places = [path.name for path in added.files]
    if environment:
        places.append(f"the environment {environment.name}")
    print_result(f"Added {', '.join(packages)} to {', '.join(places)}.")
