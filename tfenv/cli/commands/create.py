"""This module is the command `tfenv create`."""

from pathlib import Path
from typing import Annotated

import typer

from tfenv import store
from tfenv.cli import options
from tfenv.cli.output import format_table, print_json, print_message, print_result
from tfenv.cli.terminal import Terminal
from tfenv.editors.instructions import editor_instructions
from tfenv.project.model import Project
from tfenv.store import Environment
from tfenv.util.process import quote_command
from tfenv.workflows.create import CreateOptions, CreateResult, create_environment
from tfenv.workflows.defaults import STAGE_TIMEOUT_SECONDS
from tfenv.workflows.steps.git_projects import using_old_project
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
    groups: Annotated[
        list[str] | None,
        typer.Option(
            "--group",
            metavar="NAME",
            help=f"Also install this group of packages. The environment remembers it. {options.REPEATABLE}",
        ),
    ] = None,
    without_groups: Annotated[
        list[str] | None,
        typer.Option(
            "--no-group",
            metavar="NAME",
            help=f"Leave out this group, such as dev. The environment remembers it. {options.REPEATABLE}",
        ),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name",
            "-n",
            metavar="NAME",
            help="The environment's name. Default: the project's name, or one such as tf2.8-gpu.",
        ),
    ] = None,
    prefix: Annotated[
        Path | None, typer.Option("--prefix", "-p", metavar="DIR", help="Build in this new or empty folder.")
    ] = None,
    lock_file: Annotated[
        Path | None,
        typer.Option("--lock", metavar="FILE", help="Install exactly the packages in this lock file."),
    ] = None,
    source: options.From = None,
    as_of: options.AsOf = None,
    platform: options.Platform = None,
    gpus: options.Gpus = None,
    driver: options.Driver = None,
    glibc: options.Glibc = None,
    macos: options.Macos = None,
    allow_unsupported: options.AllowUnsupported = False,
    jupyter: Annotated[
        bool, typer.Option("--jupyter", help="Make the environment a Jupyter kernel.")
    ] = False,
    spyder: Annotated[bool, typer.Option("--spyder", help="Add the package that your Spyder needs.")] = False,
    spyder_version: Annotated[
        str | None,
        typer.Option(
            "--spyder-version", metavar="VERSION", help="The version of your Spyder, if tfenv cannot find it."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan and the download size. Change nothing.")
    ] = False,
    no_verify: Annotated[bool, typer.Option("--no-verify", help="Do not test the new environment.")] = False,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Replace the environment. If the new one fails its test, the old one comes back."
        ),
    ] = False,
    offline: options.Offline = False,
    via: options.Via = None,
    timeout: options.Timeout = STAGE_TIMEOUT_SECONDS,
    yes: options.Yes = False,
    json: options.Json = False,
) -> None:
    """Build a TensorFlow environment, and test it by training a small model.

    In a project, it installs what the project's lock holds. Run it again when the project changes.

    The exit code is 0 if the model trained, and 1 if it did not. It is 3 for a GPU environment on a machine
    that has no GPU.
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
        macos=macos,
        packages=packages or (),
        conda_packages=conda_packages or (),
        as_of=options.parse_date(as_of),
        allow_unsupported=allow_unsupported,
    )
    create_options = CreateOptions(
        name=name,
        prefix=prefix,
        lock_file=lock_file,
        groups=tuple(groups or ()),
        without_groups=tuple(without_groups or ()),
        jupyter=jupyter,
        spyder=spyder,
        spyder_version=spyder_version,
        dry_run=dry_run,
        force=force,
        offline=offline,
        verify=not no_verify,
        probe=ProbeOptions(launcher=options.parse_launcher(via), timeout=timeout),
    )
    terminal = Terminal(as_json=json, yes=yes, brief=True)
    with (
        using_current_project(ignore=source is not None) as project,  # `--from` takes the place of its file
        using_old_project(asked, source, terminal, keep=not dry_run, offline=offline) as asked,
    ):
        created = create_environment(asked, project, create_options, terminal)

    if dry_run:
        print_message(f"This was a dry run, so {created.prefix} was not changed.")
    if json:
        print_json(_as_json(created))
    elif created.environment:
        print_result(f"\n{_describe_next_steps(created, created.environment, project)}")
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


def _describe_next_steps(created: CreateResult, environment: Environment, project: Project | None) -> str:
    is_default = project is not None and store.find_project_environment(project.directory) == environment
    name = [] if is_default else [store.get_name_or_prefix(environment)]
    if created.report and created.report.verdict == "failed":
        verify_command = quote_command(["tfenv", "verify", store.get_name_or_prefix(environment)])
        return f"The environment is in {environment.prefix}. After the fix, run `{verify_command}`."

    rows = [("Interpreter", str(environment.python)), ("Lock", str(environment.lockfile))]
    if created.kernel:
        rows.append(("Jupyter", f'Choose the kernel "{created.kernel}"'))
    rows += editor_instructions(environment)
    rows.append(("Run a script", quote_command(["tfenv", "run", *name, "train.py"])))
    return format_table(rows[0], rows[1:])
