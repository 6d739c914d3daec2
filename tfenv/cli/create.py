"""`tfenv create`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from tfenv import store
from tfenv.cli import options
from tfenv.cli.creation import Creation, Outcome
from tfenv.cli.output import ConsoleProgress, emit_json, message, result
from tfenv.cli.plan import describe_plan
from tfenv.editors.registration import editor_packages, install_kernel, usage_lines
from tfenv.errors import BadRequest
from tfenv.host.detect import detect_host
from tfenv.host.model import Host
from tfenv.project.file import Project
from tfenv.request import Request
from tfenv.store import changes
from tfenv.util.process import quote_command
from tfenv.workflows import blueprint as blueprints
from tfenv.workflows import wanted


def command(
    tf: options.Tf = None,
    python: options.Python = None,
    device: options.DeviceOption = None,
    backend: options.BackendOption = None,
    packages: options.With = None,
    name: Annotated[
        str | None,
        typer.Option("--name", "-n", metavar="NAME", help="Default: the project's, or as tf2.8-gpu."),
    ] = None,
    prefix: Annotated[
        Path | None, typer.Option("--prefix", "-p", metavar="DIR", help="Build in this new or empty folder.")
    ] = None,
    lock: Annotated[
        Path | None, typer.Option("--lock", metavar="FILE", help="Install this lock, with no solving.")
    ] = None,
    source: options.From = None,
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
        typer.Option("--spyder-version", metavar="VERSION", help="Your Spyder's, if tfenv cannot find it."),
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
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    yes: options.Yes = False,
    json: options.Json = False,
) -> None:
    """Build a pinned environment, and prove it by training a model inside it.

    Exits 0 if it trained, 3 if it is a GPU environment on a machine with no GPU, and 1 if it failed.
    """
    launcher = options.launcher_words(via)
    place = _given_place(name, prefix)
    host = detect_host(launcher, on_message=message)
    request, project = options.gather_request(
        tf=tf,
        python=python,
        device=device,
        backend=backend,
        platforms=platform,
        gpus=gpus,
        driver=driver,
        glibc=glibc,
        packages=packages,
        as_of=as_of,
        source=source,
        allow_unsupported=allow_unsupported,
        host=host,
        solving=not offline,
    )
    extras = editor_packages(
        jupyter=jupyter, spyder=spyder, spyder_version=spyder_version, progress=ConsoleProgress()
    )
    asked = _wanted(request, project, lock, host, offline=offline)
    if place is None:
        ours = store.project_environment(asked.project.directory) if asked.project else None
        place = ours.prefix if ours else _given_place(asked.default_name(), None)
    assert place is not None
    if json:
        message(describe_plan(asked.plan))
    else:
        result(describe_plan(asked.plan) + "\n")

    creation = Creation(
        asked, place, name, extras, host, launcher, timeout, force, offline, yes, not no_verify, json
    )
    outcome = creation.rehearse() if dry_run else creation.run()
    kernel = install_kernel(outcome.environment) if jupyter and outcome.environment else None
    if json:
        emit_json(_as_json(asked, place, outcome))
    elif outcome.environment:
        result("\n".join(_closing_lines(outcome.environment, kernel)))
    raise typer.Exit(outcome.report.exit_code if outcome.report else 0)


def _given_place(name: str | None, prefix: Path | None) -> Path | None:
    named = None if name is None else store.named_prefix(name)
    place = named if prefix is None else store.real_path(prefix)
    if place and not store.settled(place):
        changes.check_vacant(store.Environment(place))
    return place


def _wanted(
    request: Request, project: Project | None, lock: Path | None, host: Host, *, offline: bool
) -> wanted.Wanted:
    progress = ConsoleProgress()
    unchanged = replace(
        project.request if project else Request(), allow_unsupported=request.allow_unsupported
    )
    overrule = request.allow_unsupported
    if lock:
        if request != unchanged:
            raise BadRequest(
                "A lock already settles the release, the device and every package",
                hint=f"Run `tfenv create --lock {quote_command([lock])}` without those options.",
            )
        beside = project and store.real_path(lock).parent == store.real_path(project.directory)
        locked = blueprints.from_file(lock)
        return wanted.from_blueprint(
            locked, str(lock), host, progress, allow_unsupported=overrule, project=project if beside else None
        )
    if project is None or request != unchanged:
        return wanted.from_request(request, host, progress, offline=offline, project=project)
    locked, files = blueprints.from_project(request, project.directory, progress, offline=offline)
    return wanted.from_blueprint(
        locked,
        "the project's lock",
        host,
        progress,
        allow_unsupported=overrule,
        project=project,
        lock_files=files,
    )


def _as_json(asked: wanted.Wanted, prefix: Path, outcome: Outcome) -> dict[str, object]:
    environment = outcome.environment
    # Solving can move the stack, when a package turns out to need PyTorch or JAX.
    solved = outcome.target.as_json() if outcome.target else {}
    return {
        "name": environment.name if environment else None,
        "prefix": prefix,
        "interpreter": environment.python if environment else None,
        "lockfile": environment.lockfile if environment else None,
        "installed": outcome.installed,
        "download_bytes": outcome.download_bytes,
        "plan": {**asked.plan.as_json(), **solved},
        "report": outcome.report.as_json() if outcome.report else None,
    }


def _closing_lines(environment: store.Environment, kernel: str | None) -> Sequence[str]:
    handle = store.handle_of(environment)
    return [
        "",
        f"Interpreter  {environment.python}",
        f"Lock         {environment.lockfile}",
        f"Run a script {quote_command(['tfenv', 'run', handle, 'python', 'train.py'])}",
        *([f"Jupyter      choose the kernel {kernel}"] if kernel else []),
        *usage_lines(environment),
    ]
