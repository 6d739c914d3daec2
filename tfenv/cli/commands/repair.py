"""This module is the command `tfenv repair`."""

from typing import Annotated

import typer

from tfenv.cli import options
from tfenv.cli.output import print_json
from tfenv.cli.terminal import Terminal
from tfenv.workflows.defaults import STAGE_TIMEOUT_SECONDS
from tfenv.workflows.repair import RepairOptions, repair_environment
from tfenv.workflows.steps.projects import using_current_project
from tfenv.workflows.verify import ProbeOptions


def command(
    name: options.AnyEnvironment = None,
    apply: Annotated[
        bool, typer.Option("--apply", help="Make the change in an environment that tfenv did not make.")
    ] = False,
    update: Annotated[
        bool,
        typer.Option("--update", help="Make a new lock first. This fixes known problems in an old lock."),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    no_verify: Annotated[
        bool, typer.Option("--no-verify", help="Do not test the environment afterwards.")
    ] = False,
    device: options.ProbeDevice = "auto",
    offline: options.Offline = False,
    via: options.Via = None,
    timeout: options.Timeout = STAGE_TIMEOUT_SECONDS,
    yes: options.Yes = False,
    json: options.Json = False,
) -> None:
    """Fix a broken environment.

    If tfenv made the environment, it installs the locked packages again. For any other environment, it
    shows the smallest change that fixes it. The exit code is the same as that of `tfenv verify` afterwards.
    """
    repair_options = RepairOptions(
        apply=apply,
        update=update,
        dry_run=dry_run,
        offline=offline,
        verify=not no_verify,
        probe=ProbeOptions(device=device, launcher=options.parse_launcher(via), timeout=timeout),
    )
    with using_current_project() as project:
        repaired = repair_environment(
            name, project, repair_options, Terminal(as_json=json, yes=yes, brief=True)
        )

    if json:
        print_json(
            {
                "interpreter": repaired.interpreter,
                "changes": repaired.changes,
                "applied": repaired.applied,
                "create_command": repaired.create_command,
                "saved_in": repaired.saved_in,
                "report": repaired.report.as_json() if repaired.report else None,
            }
        )
    if repaired.report:
        raise typer.Exit(repaired.report.exit_code)
