"""`tfenv verify`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from tfenv.cli import options
from tfenv.cli.output import ConsoleProgress, emit_json, message, result
from tfenv.cli.report_text import describe_outcome, describe_stage
from tfenv.diagnose.locate import find_interpreter
from tfenv.diagnose.verify import Report, verify
from tfenv.host.detect import detect_host
from tfenv.host.model import Host


def command(
    name: Annotated[str | None, typer.Argument(metavar="[NAME|DIR|PYTHON]")] = None,
    via: options.Via = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    json: options.Json = False,
) -> None:
    """Prove any environment by training in it, or name the cause and the fix."""
    python = (
        options.chosen_environment(None).python if name is None else find_interpreter(name, ConsoleProgress())
    )
    report = run_and_show(python, detect_host(), timeout=timeout, via=options.launcher_words(via), quiet=json)
    if json:
        emit_json(report.as_json())
    raise typer.Exit(report.exit_code)


def run_and_show(python: Path, host: Host, *, timeout: float, via: Sequence[str] = (), quiet: bool) -> Report:
    """With `quiet`, standard output is left free for JSON."""
    show = message if quiet else result
    report = verify(
        python,
        host,
        timeout=timeout,
        via=via,
        on_stage=lambda stage: show(describe_stage(stage)),
        on_message=message,
    )
    show(describe_outcome(report))
    return report
