"""This module runs the user's command, passes its output on, and keeps the end of that output."""

import codecs
import os
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tfenv import standalone
from tfenv.diagnose.command.causes import explain_failure
from tfenv.diagnose.command.prepare import PreparedCommand
from tfenv.diagnose.command.result import CommandResult
from tfenv.diagnose.verify.report import Report
from tfenv.host.launch import LAUNCHER_JOB, EventStream, start_jobs
from tfenv.host.packing import program_arguments

KEPT_CHARACTERS = 100_000  # enough for the longest of TensorFlow's tracebacks


class _Process:
    """What is known so far of the command on one machine."""

    def __init__(self) -> None:
        self.exit_code: int | None = None
        self.tail = ""
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def add_output(self, output: bytes) -> str:
        """Keep the end of the output, and return the new part as text."""
        text = self._decoder.decode(output).replace("\r\n", "\n")
        self.tail = (self.tail + text)[-KEPT_CHARACTERS:]
        return text


def run_command(
    command: PreparedCommand,
    report: Report,
    *,
    on_output: Callable[[str], None],
    on_message: Callable[[str], None] | None = None,
) -> CommandResult:
    """Run the command with no time limit, in the environment that passed with this report.

    `on_output` gets each piece of its output as it comes, and `on_message` each line of a launcher's own.
    """
    start_time = time.monotonic()
    with start_jobs(
        {"command": _make_job(command, report.python)},
        launcher=command.launcher,
        relay_python=str(report.python),
        env=command.variables,
        on_message=on_message,
        stdin=None,
        hint="Check that this file is a program for this system. A script needs a first line with `#!`.",
    ) as events:
        node, process = _follow_events(events, on_output)
    result = CommandResult(
        words=command.words,
        status="passed" if process.exit_code == 0 else "failed",
        exit_code=process.exit_code,
        seconds=time.monotonic() - start_time,
        node=node,
        output=process.tail,
    )
    if result.status == "passed":
        return result
    explanation = explain_failure(result.output, result.exit_code, report)
    return replace(result, findings=explanation.findings, unexplained=explanation.unexplained)


def _make_job(command: PreparedCommand, python: Path) -> list[str]:
    """Return the words that start the command. ssh takes neither the variables nor the folder to a node."""
    if not command.launcher:
        return list(command.argv)
    changed = {name: value for name, value in command.variables.items() if os.environ.get(name) != value}
    settings = {"argv": command.argv, "variables": changed, "folder": str(Path.cwd())}
    return [
        str(python),
        "-I",
        "-S",
        "-B",
        *program_arguments(standalone.FOLDER / "start_command.py", settings),
    ]


def _follow_events(events: EventStream, on_output: Callable[[str], None]) -> tuple[str | None, _Process]:
    """Wait until the command has ended everywhere. Return the first node where it failed, or else any."""
    processes: dict[str | None, _Process] = defaultdict(_Process)
    launcher = _Process()
    for event in filter(None, events):
        if event.job == LAUNCHER_JOB:
            launcher.exit_code = event.exit_code
            launcher.add_output(event.output)
            continue
        process = processes[event.node]
        if event.output:
            on_output(process.add_output(event.output))
        if event.exit_code is not None:
            process.exit_code = event.exit_code

    for node, process in processes.items():
        if process.exit_code is None:
            process.tail += f"\n{launcher.tail}"  # it tells why the job ended, such as a time limit
        if process.exit_code != 0:
            return node, process
    if launcher.exit_code:
        return None, launcher  # the command never started on one of the nodes
    return next(iter(processes.items()))
