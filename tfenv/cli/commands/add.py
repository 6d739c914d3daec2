"""This module is the command `tfenv add`."""

from pathlib import Path
from typing import Annotated

import typer

from tfenv.cli import options
from tfenv.cli.change_text import OnlyEnvironment, change_as_json, describe_change, list_names
from tfenv.cli.output import print_json, print_result
from tfenv.cli.terminal import Terminal
from tfenv.workflows.add import AddOptions, add_packages
from tfenv.workflows.steps.projects import using_current_project


def command(
    packages: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PACKAGE]...", help="Such as pandas or 'scipy>=1.7'.", show_default=False),
    ] = None,
    group: Annotated[
        str | None,
        typer.Option("--group", metavar="NAME", help="Add the packages to this group, such as dev."),
    ] = None,
    conda: Annotated[bool, typer.Option("--conda", help="Add conda packages, such as ffmpeg.")] = False,
    folders: Annotated[
        list[Path] | None,
        typer.Option(
            "--editable",
            "-e",
            metavar="PATH",
            help="Add the package in this folder. Changes to its code take effect at once.",
        ),
    ] = None,
    requirement_files: Annotated[
        list[Path] | None,
        typer.Option("--requirements", "-r", metavar="FILE", help="Add the packages that this file lists."),
    ] = None,
    name: OnlyEnvironment = None,
    no_verify: Annotated[
        bool, typer.Option("--no-verify", help="Do not test that the packages can be imported.")
    ] = False,
    yes: options.Yes = False,
    json: options.Json = False,
) -> None:
    """Add packages to the project.

    The project's file, its lock and its environment change together. Outside a project, the packages go to
    the newest environment.
    """
    add_options = AddOptions(
        packages=packages or (),
        conda=conda,
        folders=folders or (),
        requirement_files=requirement_files or (),
        group=group,
        environment_name=name,
        verify=not no_verify,
    )
    with using_current_project(ignore=name is not None) as project:
        result = add_packages(project, add_options, Terminal(as_json=json, yes=yes))

    if json:
        print_json(change_as_json(result.change))
    elif result.change.changed_anything:
        print_result(describe_change(f"Added {list_names(result.added)} to", result.change))
    else:
        print_result(f"You have {list_names(result.added)} already.")
