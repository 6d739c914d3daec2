"""This module is the command `tfenv upgrade`."""

from typing import Annotated

import typer

from tfenv.cli import options
from tfenv.cli.change_text import OnlyEnvironment, change_as_json, describe_change
from tfenv.cli.completion import complete_release
from tfenv.cli.output import print_json, print_result
from tfenv.cli.terminal import Terminal
from tfenv.workflows.steps.projects import using_current_project
from tfenv.workflows.upgrade import UpgradeOptions, upgrade_packages


def command(
    packages: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PACKAGE]...",
            help="Upgrade only these. 'pandas>=2' also changes the limit in the project's file.",
            show_default=False,
        ),
    ] = None,
    tf: Annotated[
        str | None,
        typer.Option(
            "--tf",
            metavar="VERSION",
            help="Move to this TensorFlow, such as 2.16 or latest.",
            autocompletion=complete_release,
        ),
    ] = None,
    python: Annotated[
        str | None, typer.Option("--python", metavar="VERSION", help="Move to this Python, such as 3.11.")
    ] = None,
    name: OnlyEnvironment = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")
    ] = False,
    no_verify: Annotated[
        bool,
        typer.Option("--no-verify", help="Do not import the new packages, or train with a new TensorFlow."),
    ] = False,
    allow_unsupported: options.AllowUnsupported = False,
    yes: options.Yes = False,
    json: options.Json = False,
) -> None:
    """Upgrade packages, or TensorFlow.

    With no names, every package moves as far as the project's file allows. A new TensorFlow must train a
    small model first. If it fails, nothing changes.
    """
    upgrade_options = UpgradeOptions(
        packages=packages or (),
        tensorflow=tf,
        python=python,
        environment_name=name,
        dry_run=dry_run,
        verify=not no_verify,
        allow_unsupported=allow_unsupported,
    )
    with using_current_project(ignore=name is not None) as project:
        result = upgrade_packages(project, upgrade_options, Terminal(as_json=json, yes=yes, brief=True))

    change, report = result.change, result.report
    if json:
        print_json({**change_as_json(change), "report": report.as_json() if report else None})
    elif dry_run and change.changes:
        print_result("This was a dry run, so nothing was changed.")
    elif dry_run:
        print_result("No version would change.")
    elif change.changed_anything:
        print_result(describe_change("Updated", change))
    else:
        print_result("No version changed.")
    if report:
        raise typer.Exit(report.exit_code)
