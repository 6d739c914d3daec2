"""This module is the command `tfenv verify`."""

from pathlib import Path
from typing import Annotated

import typer

from tfenv.cli import options
from tfenv.cli.completion import complete_kernel
from tfenv.cli.output import print_json
from tfenv.cli.terminal import Terminal
from tfenv.errors import BadRequest
from tfenv.project.file import find_project
from tfenv.project.model import Project
from tfenv.workflows.defaults import STAGE_TIMEOUT_SECONDS
from tfenv.workflows.steps.projects import using_project
from tfenv.workflows.verify import ProbeOptions, verify_environment


def command(
    name: options.AnyEnvironment = None,
    user_command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- COMMAND...]",
            help="Your own command or `.py` file. It runs after the test, as with `tfenv run`.",
            show_default=False,
        ),
    ] = None,
    kernel: Annotated[
        str | None,
        typer.Option(
            "--kernel",
            metavar="NAME",
            help="Run the test inside this Jupyter kernel.",
            autocompletion=complete_kernel,
        ),
    ] = None,
    device: options.ProbeDevice = "auto",
    report_file: Annotated[
        Path | None,
        typer.Option(
            "--report", metavar="FILE", help="Also write a report for a forum post. It hides your user name."
        ),
    ] = None,
    via: options.Via = None,
    timeout: options.Timeout = STAGE_TIMEOUT_SECONDS,
    json: options.Json = False,
) -> None:
    """Test an environment by training a small model in it. If that fails, name the cause and the fix.

    Any environment will do, whichever tool made it. No package in it is changed.

    After `--`, give a command of your own. tfenv runs it after the test, and explains why it fails.

    The exit code is 0 if the model trained, 1 if it or your command failed, and 3 for a GPU environment on a
    machine with no GPU.
    """
    probe = ProbeOptions(device=device, launcher=options.parse_launcher(via), kernel=kernel, timeout=timeout)
    with using_project(_find_readable_project()) as project:
        terminal = Terminal(as_json=json)
        report = verify_environment(
            name, project, probe, terminal, report_file=report_file, command=user_command or ()
        )
    if json:
        print_json(report.as_json())
    raise typer.Exit(report.exit_code)


def _find_readable_project() -> Project | None:
    """Return the current project. A broken project file only gets a warning, later, and stops no test."""
    try:
        return find_project(Path.cwd())
    except BadRequest:
        return None
