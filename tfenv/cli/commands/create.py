"""This module is the command `tfenv create`."""

from pathlib import Path
from typing import Annotated

import typer

from tfenv import store
from tfenv.cli import options
from tfenv.cli.output import print_json, print_message, print_result
from tfenv.cli.terminal import Terminal
from tfenv.editors.instructions import editor_instructions
from tfenv.store import Environment
from tfenv.util.process import quote_command
from tfenv.workflows.create import CreateOptions, CreateResult, create_environment
from tfenv.workflows.defaults import STAGE_TIMEOUT_SECONDS
from tfenv.workflows.steps.projects import using_current_project
from tfenv.workflows.steps.requests import RequestOptions
from tfenv.workflows.verify import ProbeOptions


def command(
    tf: options.Tf = None,
    python: options.Python = None,
    device: options.Device = None,
    backend: options.Backend = None,
    packages: options.With = None,
    conda_packages: options.WithConda = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", "-n", metavar="NAME", help="Default: the project's name, or one such as tf2.8-gpu."
        ),
    ] = None,
    prefix: Annotated[
        Path | None, typer.Option("--prefix", "-p", metavar="DIR", help="Build in this new or empty folder.")
    ] = None,
    lock_file: Annotated[
        Path | None, typer.Option("--lock", metavar="FILE", help="Install this lock, with no solving.")
    ] = None,
    from_path: options.From = None,
    as_of: options.AsOf = None,
    platform: options.Platform = None,
    gpus: options.Gpus = None,
    driver: options.Driver = None,
    glibc: options.Glibc = None,
    allow_unsupported: options.AllowUnsupported = False,
    jupyter: Annotated[bool, typer.Option("--jupyter", help="Add ipykernel, and register a kernel.")] = False,
    spyder: Annotated[
        bool, typer.Option("--spyder", help="Add the spyder-kernels that your Spyder needs.")
    ] = False,
    spyder_version: Annotated[
        str | None,
        typer.Option(
            "--spyder-version", metavar="VERSION", help="The version of your Spyder, if tfenv cannot find it."
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Plan and solve, and change nothing.")] = False,
    no_verify: Annotated[bool, typer.Option("--no-verify", help="Do not train in the environment.")] = False,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Replace the environment. The old one stays until the new one verifies."
        ),
    ] = False,
    offline: options.Offline = False,
    via: options.Via = None,
    timeout: options.Timeout = STAGE_TIMEOUT_SECONDS,
    yes: options.Yes = False,
    json: options.Json = False,
) -> None:
    """Build a pinned environment, and prove it by training a model inside it.

    Exits 0 if it trained, 3 if it is a GPU environment on a machine with no GPU, and 1 if it failed.
    """
    asked = RequestOptions(
        tensorflow=tf,
        python=python,
        device=device,
        backend=backend,
        platforms=() if platform is None else [platform],
        gpus=gpus or (),
        driver=driver,
        glibc=glibc,
        packages=packages or (),
        conda_packages=conda_packages or (),
        as_of=options.parse_date(as_of),
        allow_unsupported=allow_unsupported,
        from_path=from_path,
    )
    create_options = CreateOptions(
        name=name,
        prefix=prefix,
        lock_file=lock_file,
        jupyter=jupyter,
        spyder=spyder,
        spyder_version=spyder_version,
        dry_run=dry_run,
        force=force,
        offline=offline,
        verify=not no_verify,
        probe=ProbeOptions(launcher=options.parse_launcher(via), timeout=timeout),
    )
    # `--from` takes the place of the project's file.
    with using_current_project(ignore=from_path is not None) as project:
        created = create_environment(asked, project, create_options, Terminal(as_json=json, yes=yes))

    if dry_run:
        print_message(f"This was a dry run: {created.prefix} was not touched.")
    if json:
        print_json(_as_json(created))
    elif created.environment:
        print_result(_describe_next_steps(created.environment, created.kernel))
    if created.report:
        raise typer.Exit(created.report.exit_code)


def _as_json(created: CreateResult) -> dict[str, object]:
    environment = created.environment
    return {
        "name": environment.name if environment else None,
        "prefix": created.prefix,
        "interpreter": created.interpreter,
        "lockfile": environment.lockfile if environment else None,
        "installed": created.installed,
        "download_bytes": created.download_bytes,
        "plan": {**created.plan.as_json(), **created.target.as_json()},  # what was locked wins
        "report": created.report.as_json() if created.report else None,
    }


def _describe_next_steps(environment: Environment, kernel: str | None) -> str:
    run_command = quote_command(["tfenv", "run", store.get_name_or_prefix(environment), "python", "train.py"])
    lines = [
        "",
        f"Interpreter  {environment.python}",
        f"Lock         {environment.lockfile}",
        f"Run a script {run_command}",
    ]
    if kernel:
        lines.append(f"Jupyter      choose the kernel {kernel}")
    lines += editor_instructions(environment)
    return "\n".join(lines)
