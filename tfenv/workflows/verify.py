"""This module does the job of `tfenv verify`: it trains a model in an environment, and reports on it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tfenv.diagnose.command.markdown import render_command
from tfenv.diagnose.command.prepare import PreparedCommand, prepare_command
from tfenv.diagnose.command.result import CommandReport, CommandResult
from tfenv.diagnose.command.run import run_command
from tfenv.diagnose.locate import owning_environment
from tfenv.diagnose.verify import Report, verify
from tfenv.diagnose.verify.anonymize import anonymize
from tfenv.diagnose.verify.markdown import TITLE, render_report
from tfenv.errors import BadRequest
from tfenv.host.detect import detect_host
from tfenv.host.model import Host
from tfenv.platforms import current_platform
from tfenv.project.model import Project
from tfenv.request import Device
from tfenv.util.files import write_atomically
from tfenv.util.process import quote_command
from tfenv.workflows.defaults import STAGE_TIMEOUT_SECONDS
from tfenv.workflows.steps.interpreters import choose_interpreter
from tfenv.workflows.steps.up_to_date import warn_if_behind
from tfenv.workflows.user_interface import UserInterface


@dataclass(frozen=True, kw_only=True)
class ProbeOptions:
    """These options say how to run the probe, which is the small program that trains in the environment."""

    device: Device | Literal["auto"] = "auto"  # with "gpu", only training on a GPU passes
    launcher: tuple[str, ...] = ()  # the words of `--via`, such as ("srun", "--gres=gpu:1")
    kernel: str | None = None  # the Jupyter kernel to run in
    timeout: float = STAGE_TIMEOUT_SECONDS


def verify_environment(
    name: str | None,
    project: Project | None,
    options: ProbeOptions,
    ui: UserInterface,
    *,
    report_file: Path | None = None,
    command: Sequence[str] = (),
) -> Report:
    """Find the environment that the user means, test it, and write a report file if one is asked for.

    The user's own `command` runs after a test that passed. The result is then a `CommandReport`.
    """
    if command and options.kernel is not None:
        raise BadRequest(
            "A command cannot run inside a Jupyter kernel",
            hint="Leave out `--kernel`, and give the name of the kernel's environment.",
        )
    if report_file:
        _check_report_file(report_file)
    if options.kernel is None:
        python = choose_interpreter(name, project, ui)
    else:
        python = _find_kernel_interpreter(options.kernel, name, options)
    environment = owning_environment(python)
    if environment:
        warn_if_behind(environment, ui)
    prepared = None
    if command:  # a mistyped one is refused before the long test
        on_cpu = options.device == "cpu"
        prepared = prepare_command(command, python, launcher=options.launcher, cpu_requested=on_cpu)

    report = verify_interpreter(python, detect_host_for_probe(options), options, ui)
    if prepared:
        report = _try_command(prepared, report, ui)
    if report_file:
        markdown = render_report(report)
        if isinstance(report, CommandReport):
            markdown += render_command(report.command)
        write_atomically(report_file.resolve(), anonymize(markdown).encode(errors="replace"))
        ui.note(f"Wrote {report_file}. Read it before you post it.")
    return report


def verify_interpreter(python: Path, host: Host, options: ProbeOptions, ui: UserInterface) -> Report:
    """Run the probe in this Python. Show each stage as it ends, and then the verdict."""
    ui.announce_test()
    report = verify(
        python,
        host,
        cpu_requested=options.device == "cpu",
        gpu_required=options.device == "gpu",
        timeout=options.timeout,
        via=options.launcher,
        kernel=options.kernel,
        on_stage=ui.show_stage,
        on_message=ui.note,
    )
    ui.show_report(report)
    return report


def detect_host_for_probe(options: ProbeOptions) -> Host:
    """Read this machine, unless the probe will run on a cluster's nodes.

    Those are read by the probe's own job, so that the user waits in the cluster's queue only once.
    """
    return Host(current_platform()) if options.launcher else detect_host()


def _try_command(command: PreparedCommand, report: Report, ui: UserInterface) -> CommandReport:
    """Run the user's command unless the environment has failed, and add the result to the report."""
    if report.verdict == "failed":
        result = CommandResult(command.words, "skipped")
    else:
        ui.announce_command(quote_command(command.words))
        result = run_command(command, report, on_output=ui.show_command_output, on_message=ui.note)
    ui.show_command_result(result)
    return CommandReport(**vars(report), command=result)


def _find_kernel_interpreter(kernel: str, name: str | None, options: ProbeOptions) -> Path:
    from tfenv.probe.kernel_lookup import find_kernel  # it is slow to import, and most runs use no kernel

    if name is not None or options.launcher:
        raise BadRequest(
            "A kernel has its own interpreter, so `--kernel` cannot be used with an environment or `--via`",
            hint="Give only `--kernel NAME`.",
        )
    return find_kernel(kernel).python


def _check_report_file(path: Path) -> None:
    """Refuse a path that cannot be written, or that holds a file of the user's, before the probe runs."""
    hint = "Name a new file, such as `--report tfenv-report.md`."
    if not os.path.lexists(path):
        folder = path.absolute().parent
        if not (os.access(folder, os.W_OK) and folder.is_dir()):
            raise BadRequest(f"Cannot write a file in {folder}", hint=hint)
        return
    if not path.is_file():
        raise BadRequest(f"{path} is not a plain file", hint=hint)
    with path.open("rb") as file:
        start = file.read(len(TITLE))
    if start and start != TITLE.encode():
        raise BadRequest(f"{path} exists, and is not an earlier report", hint=hint)
