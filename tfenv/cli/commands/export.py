"""This module is the command `tfenv export`."""

from pathlib import Path
from typing import Annotated

import typer

from tfenv.cli import options
from tfenv.cli.output import print_json, print_result
from tfenv.cli.terminal import Terminal
from tfenv.export.model import DEFAULT_BASE_IMAGE
from tfenv.workflows.export import FORMAT_CHOICES, ExportOptions, export_lock
from tfenv.workflows.steps.projects import using_current_project


def command(
    name: options.EnvironmentName = None,
    format_name: Annotated[
        str | None,
        typer.Option(
            "--format",
            "-f",
            metavar="FORMAT",
            help=f"{FORMAT_CHOICES}. Default: by --output's name, else requirements.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: standard output.")
    ] = None,
    lock_file: Annotated[
        Path | None, typer.Option("--lock", metavar="FILE", help="Export this lock, not an environment's.")
    ] = None,
    platform: options.Platform = None,
    prefix: Annotated[
        str | None, typer.Option("--prefix", metavar="DIR", help="For lmod: where the environment will be.")
    ] = None,
    base_image: Annotated[
        str, typer.Option("--base-image", metavar="IMAGE", help="For containers: an image with micromamba.")
    ] = DEFAULT_BASE_IMAGE,
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite a file that tfenv did not export.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Write a lock as requirements with hashes, a conda file, a container recipe or a module file.

    The lock is the named environment's, else the project's, else the newest environment's.
    """
    export_options = ExportOptions(
        format_name=format_name,
        output=output,
        lock_file=lock_file,
        platform=platform,
        prefix=prefix,
        base_image=base_image,
        force=force,
    )
    with using_current_project(ignore=bool(name or lock_file)) as project:
        exported = export_lock(name, project, export_options, Terminal())

    if json:
        print_json(
            {
                "format": exported.format_name,
                "platform": exported.platform,
                "file": output.absolute() if output else None,
                "text": exported.text,
            }
        )
    elif output:
        print_result(f"Wrote {output} for {exported.platform}.")
    else:
        print_result(exported.text.removesuffix("\n"))
