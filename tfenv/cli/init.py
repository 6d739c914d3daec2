"""`tfenv init`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from tfenv import store
from tfenv.cli import options
from tfenv.cli.output import ConsoleProgress, emit_json, result
from tfenv.errors import BadRequest
from tfenv.matrix.records import series_of
from tfenv.matrix.upstream import matrix_for
from tfenv.network.settings import without_credentials
from tfenv.plan.planner import make_team_plans
from tfenv.platforms import current_platform
from tfenv.project.file import PROJECT_FILE
from tfenv.project.template import render_project
from tfenv.util.files import write_atomically


def command(
    directory: Annotated[Path, typer.Argument(metavar="[DIR]", help="The project's folder.")] = Path(),
    name: Annotated[
        str | None, typer.Option("--name", "-n", metavar="NAME", help="Default: the folder's name.")
    ] = None,
    tf: options.Tf = None,
    python: options.Python = None,
    device: options.DeviceOption = None,
    backend: options.BackendOption = None,
    platforms: options.Platforms = None,
    gpus: options.Gpus = None,
    driver: options.Driver = None,
    glibc: options.Glibc = None,
    packages: options.With = None,
    source: options.From = None,
    as_of: options.AsOf = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="With --from, do not try the pins against the index.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help=f"Overwrite an existing {PROJECT_FILE}.")] = False,
    json: options.Json = False,
) -> None:
    """Write a project file, tfenv.toml. Inside a project, the other commands need no arguments."""
    path = store.real_path(directory) / PROJECT_FILE
    if os.path.lexists(path.parent) and not path.parent.is_dir():
        raise BadRequest(
            f"{directory} is a file, not a folder", hint="To read an old project's file, use `--from`."
        )
    if os.path.lexists(path) and not force:
        raise BadRequest(f"{path} exists", hint="Edit it, or add `--force` to start it afresh.")
    name = store.as_name(path.parent.name) if name is None else store.checked_name(name)
    request, _ = options.gather_request(
        tf=tf,
        python=python,
        device=device,
        backend=backend,
        platforms=platforms or current_platform(),
        gpus=gpus,
        driver=driver,
        glibc=glibc,
        packages=packages,
        as_of=as_of,
        source=source,
        solving=not offline,
        in_project=False,
    )
    plans = make_team_plans(request, matrix_for(request), current_platform())
    progress = ConsoleProgress()
    for warning in dict.fromkeys(warning for plan in plans for warning in plan.warnings):
        progress.warn(warning)
    public = tuple(without_credentials(line) if "://" in line else line for line in request.packages)
    if public != request.packages:
        progress.warn(f"{PROJECT_FILE} leaves out the credential in an address. Put it in ~/.netrc.")
    # "The newest" would differ between teammates, so the file names what it is today.
    target = plans[0].target
    is_open = request.tensorflow is None or request.tensorflow.strip().lower() == "latest"
    shares_python = len({plan.target.python for plan in plans}) == 1
    request = replace(
        request,
        tensorflow=str(series_of(target.tensorflow)) if is_open else request.tensorflow,
        python=request.python or (str(target.python) if shares_python else None),
        packages=public,
    )
    write_atomically(path, render_project(name, request))
    if json:
        emit_json({"file": path, "name": name, "plans": [plan.as_json() for plan in plans]})
        return
    result(f"Wrote {path}")
    for target in (plan.target for plan in plans):
        stack = f"TensorFlow {target.tensorflow}, Python {target.python}, {target.device.upper()}"
        result(f"  {target.platform}: {stack}")
    result("Next: `tfenv lock` pins every package, and `tfenv create` builds the environment.")
