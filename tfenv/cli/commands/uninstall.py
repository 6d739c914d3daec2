"""This module is the command `tfenv uninstall`."""

from typing import Annotated

import typer

from tfenv.cli import options
from tfenv.cli.change_text import OnlyEnvironment, change_as_json, describe_change, list_names
from tfenv.cli.output import print_json, print_result
from tfenv.cli.terminal import Terminal
from tfenv.workflows.steps.projects import using_current_project
from tfenv.workflows.uninstall import uninstall_packages


def command(
    packages: Annotated[
        list[str],
        typer.Argument(
            metavar="PACKAGE...", help="A package's name, or a local folder's path.", show_default=False
        ),
    ],
    group: Annotated[
        str | None, typer.Option("--group", metavar="NAME", help="Remove the packages from this group only.")
    ] = None,
    name: OnlyEnvironment = None,
    yes: options.Yes = False,
    json: options.Json = False,
) -> None:
    """Remove packages from the project.

    Packages that only they needed go too. A local folder is never deleted. Outside a project, the packages
    are removed from the newest environment.
    """
    terminal = Terminal(as_json=json, yes=yes)
    with using_current_project(ignore=name is not None) as project:
        result = uninstall_packages(project, packages, terminal, group=group, environment_name=name)

    if json:
        print_json(change_as_json(result.change))
    else:
        print_result(describe_change(f"Removed {list_names(result.removed)} from", result.change))
