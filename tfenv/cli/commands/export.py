"""This module is the command `tfenv export`."""

from pathlib import Path
from typing import Annotated

import typer

from tfenv.cli import options
from tfenv.cli.output import print_json, print_result, print_verbatim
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
            help=f"One of {FORMAT_CHOICES.replace('|', ', ')}. "
            "Default: the format that fits the name of the output file, or requirements.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write to this file. Default: print the text."),
    ] = None,
    lock_file: Annotated[
        Path | None, typer.Option("--lock", metavar="FILE", help="Export this lock file.")
    ] = None,
    platform: options.Platform = None,
    groups: Annotated[
        list[str] | None,
        typer.Option("--group", metavar="NAME", help=f"Include this group too. {options.REPEATABLE}"),
    ] = None,
    without_groups: Annotated[
        list[str] | None,
        typer.Option(
            "--no-group", metavar="NAME", help=f"Leave this group out, such as dev. {options.REPEATABLE}"
        ),
    ] = None,
    prefix: Annotated[
        str | None,
        typer.Option("--prefix", metavar="DIR", help="For lmod: the folder where the environment will be."),
    ] = None,
    base_image: Annotated[
        str,
        typer.Option(
            "--base-image",
            metavar="IMAGE",
            help="For containers: the image to start from. It must have micromamba.",
        ),
    ] = DEFAULT_BASE_IMAGE,
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite a file that tfenv did not export.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Write the locked packages to a file for pip, conda, Docker, Apptainer or Lmod.

    If you name no environment, tfenv uses the project's lock. Outside a project, it uses the newest
    environment.
    """
    export_options = ExportOptions(
        format_name=format_name,
        output=output,
        lock_file=lock_file,
        platform=platform,
        prefix=prefix,
        base_image=base_image,
        force=force,
        groups=groups or (),
        without_groups=without_groups or (),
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
        print_verbatim(exported.text.removesuffix("\n"))
