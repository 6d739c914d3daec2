"""This module is the command `tfenv init`."""

from pathlib import Path
from typing import Annotated

import typer

from tfenv.cli import options
from tfenv.cli.output import print_json, print_result
from tfenv.cli.terminal import Terminal
from tfenv.workflows.init import init_project
from tfenv.workflows.steps.git_projects import using_old_project
from tfenv.workflows.steps.requests import RequestOptions


def command(
    directory: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="The project's folder. Default: this one.")
    ] = Path(),
    name: Annotated[
        str | None,
        typer.Option(
            "--name", "-n", metavar="NAME", help="The environment's name. Default: the folder's name."
        ),
    ] = None,
    tf: options.Tf = None,
    python: options.Python = None,
    device: options.Device = None,
    backend: options.Backend = None,
    platforms: options.Platforms = None,
    gpus: options.Gpus = None,
    driver: options.Driver = None,
    glibc: options.Glibc = None,
    macos: options.Macos = None,
    packages: options.With = None,
    conda_packages: options.WithConda = None,
    source: options.From = None,
    as_of: options.AsOf = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="With --from, do not check the package versions online.")
    ] = False,
    pyproject: Annotated[
        bool, typer.Option("--pyproject", help="Write [tool.tfenv] into pyproject.toml, and no tfenv.toml.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the project's tfenv settings.")] = False,
    json: options.Json = False,
) -> None:
    """Start a project by writing its file, tfenv.toml. Inside a project, other commands need no arguments."""
    asked = RequestOptions(
        tensorflow=tf,
        python=python,
        device=device,
        backend=backend,
        platforms=platforms or (),
        gpus=gpus or (),
        driver=driver,
        glibc=glibc,
        macos=macos,
        packages=packages or (),
        conda_packages=conda_packages or (),
        as_of=options.parse_date(as_of),
    )
    terminal = Terminal()
    with using_old_project(asked, source, terminal, offline=offline) as asked:
        project = init_project(
            directory, asked, terminal, name=name, force=force, offline=offline, pyproject=pyproject
        )

    if json:
        plans = [plan.as_json() for plan in project.plans]
        print_json({"file": project.path, "name": project.name, "plans": plans})
        return
    print_result(f"Wrote {project.path}")
    for plan in project.plans:
        target = plan.target
        versions = f"TensorFlow {target.tensorflow}, Python {target.python}"
        print_result(f"  {target.platform}: {versions}, {target.device.upper()}")
    for note in project.notes:
        print_result(note)
    print_result("Next: `tfenv lock` chooses every package's version. `tfenv create` builds the environment.")
