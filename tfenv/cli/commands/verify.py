"""This module is the command `tfenv verify`."""

from pathlib import Path
from typing import Annotated

import typer

from tfenv.cli import options
from tfenv.cli.completion import complete_kernel
from tfenv.cli.output import print_json
from tfenv.cli.terminal import Terminal
from tfenv.workflows.defaults import STAGE_TIMEOUT_SECONDS
from tfenv.workflows.steps.projects import using_current_project
from tfenv.workflows.verify import ProbeOptions, verify_environment


def command(
    name: options.AnyEnvironment = None,
    kernel: Annotated[
        str | None,
        typer.Option(
            "--kernel",
            metavar="NAME",
            help="Run the probe inside this Jupyter kernel.",
            autocompletion=complete_kernel,
        ),
    ] = None,
    device: options.ProbeDevice = "auto",
    report_file: Annotated[
        Path | None,
        typer.Option(
            "--report", metavar="FILE", help="Also write Markdown to post, without your name or home."
        ),
    ] = None,
    via: options.Via = None,
    timeout: options.Timeout = STAGE_TIMEOUT_SECONDS,
    json: options.Json = False,
) -> None:
    """Prove any environment by training in it, or name the cause and the fix. Nothing in it is changed.

    Exits 0 if it trained, 3 if it is a GPU environment on a machine with no GPU, and 1 if it failed.
    """
    probe = ProbeOptions(device=device, launcher=options.parse_launcher(via), kernel=kernel, timeout=timeout)
    with using_current_project() as project:
        report = verify_environment(name, project, probe, Terminal(as_json=json), report_file=report_file)
    if json:
        print_json(report.as_json())
    raise typer.Exit(report.exit_code)
