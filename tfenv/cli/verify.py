"""`tfenv verify`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from tfenv import store
from tfenv.cli import completion, options, output
from tfenv.cli.output import ConsoleProgress, emit_json, message, result
from tfenv.cli.report_text import describe_outcome, describe_stage
from tfenv.diagnose.verify import Report, verify
from tfenv.diagnose.verify.locate import (
    active_interpreter,
    find_interpreter,
    has_tensorflow,
    owning_environment,
)
from tfenv.diagnose.verify.markdown import TITLE, anonymous, render_report
from tfenv.errors import BadRequest
from tfenv.host.detect import detect_host
from tfenv.host.model import Host
from tfenv.platforms import current_platform
from tfenv.probe.model import Stage
from tfenv.util.files import write_atomically

DeviceChoice = Literal["auto", "gpu", "cpu"]

AnyEnvironment = Annotated[
    str | None,
    typer.Argument(
        metavar="[NAME|DIR|PYTHON]",
        help="Default: the active environment if it has TensorFlow, else the project's, else the newest.",
        show_default=False,
        autocompletion=completion.environment_names,
    ),
]
Device = Annotated[
    DeviceChoice,
    typer.Option(
        "--device",
        metavar="auto|gpu|cpu",
        help="With cpu, a card may go unused. With gpu, only training on one passes.",
        case_sensitive=False,
    ),
]


def command(
    name: AnyEnvironment = None,
    kernel: Annotated[
        str | None,
        typer.Option(
            "--kernel",
            metavar="NAME",
            help="Run the probe inside this Jupyter kernel.",
            autocompletion=completion.kernel_names,
        ),
    ] = None,
    device: Device = "auto",
    report_file: Annotated[
        Path | None,
        typer.Option(
            "--report", metavar="FILE", help="Also write Markdown to post, without your name or home."
        ),
    ] = None,
    via: options.Via = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    json: options.Json = False,
) -> None:
    """Prove any environment by training in it, or name the cause and the fix. Nothing in it is changed.

    Exits 0 if it trained, 3 if it is a GPU environment on a machine with no GPU, and 1 if it failed.
    """
    launcher = options.launcher_words(via)
    if report_file:
        _check_report_file(report_file)
    python = chosen_interpreter(name) if kernel is None else _kernel_interpreter(kernel, name, launcher)
    report = run_and_show(
        python, machine_for(launcher), timeout=timeout, via=launcher, quiet=json, device=device, kernel=kernel
    )
    if report_file:
        write_atomically(report_file, anonymous(render_report(report)).encode(errors="replace"))
        message(f"Wrote {report_file}. Read it before you post it.")
    if json:
        emit_json(report.as_json())
    raise typer.Exit(report.exit_code)


def run_and_show(
    python: Path,
    host: Host,
    *,
    timeout: float,
    via: Sequence[str] = (),
    quiet: bool,
    device: DeviceChoice = "auto",
    kernel: str | None = None,
) -> Report:
    """With `quiet`, standard output is left free for JSON."""
    show = message if quiet else result

    def show_stage(stage: Stage) -> None:
        show(describe_stage(stage))
        if output.verbose and stage.output:
            message(stage.output.rstrip())

    report = verify(
        python,
        host,
        cpu_requested=device == "cpu",
        gpu_required=device == "gpu",
        timeout=timeout,
        via=via,
        kernel=kernel,
        on_stage=show_stage,
        on_message=message,
    )
    show(describe_outcome(report))
    return report


def machine_for(launcher: Sequence[str]) -> Host:
    """A launcher's nodes are read in the probe's own job, so that it waits in the queue only once."""
    return Host(current_platform()) if launcher else detect_host()


def chosen_interpreter(name: str | None, *, finished: bool = True) -> Path:
    project = options.current_project()
    if name is not None:
        python = find_interpreter(name, ConsoleProgress())
    elif (active := active_interpreter()) and (owning_environment(active) or has_tensorflow(active)):
        python = active
        message(f"Using the active environment: {python}")
    elif project:
        environment = options.chosen_environment(None, ready=finished)
        python = environment.python
        message(f"Using {environment.name}, the environment of the project in {project.directory}.")
    else:
        python = _newest_interpreter(active)
    if finished and (owner := owning_environment(python)):
        options.chosen_environment(str(owner.prefix))  # refuses one that is half built
    return python


def _newest_interpreter(active: Path | None) -> Path:
    finished = [environment for environment in store.environments() if environment.is_ready]
    if not finished:
        raise BadRequest(
            "There is no environment to look at",
            context=(f"The active one ({active}) has no TensorFlow" if active else "None is active")
            + ", and tfenv has made none.",
            hint="Give an environment's name, folder or Python, or make one with `tfenv create`.",
        )
    message(f"Using {finished[-1].name}, the newest environment that tfenv made.")
    return finished[-1].python


def _kernel_interpreter(kernel: str, name: str | None, launcher: Sequence[str]) -> Path:
    from tfenv.probe.in_kernel import find_kernel

    if name is not None or launcher:
        raise BadRequest(
            "A kernel has its own interpreter, and its own way of starting it",
            hint="Give `--kernel` with no environment and no `--via`.",
        )
    options.current_project()
    return find_kernel(kernel).python


def _check_report_file(path: Path) -> None:
    """Before the probe runs, so that a wrong path costs no time and no file."""
    hint = "Name a new file, such as `--report tfenv-report.md`."
    if not os.path.lexists(path):
        if not os.access(path.absolute().parent, os.W_OK) or not path.absolute().parent.is_dir():
            raise BadRequest(f"Cannot write a file in {path.absolute().parent}", hint=hint)
    elif not path.is_file():
        raise BadRequest(f"{path} is not a plain file", hint=hint)
    else:
        with path.open("rb") as file:
            if file.read(len(TITLE)) not in (b"", TITLE.encode()):
                raise BadRequest(f"{path} exists, and is not an earlier report", hint=hint)
