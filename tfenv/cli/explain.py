"""`tfenv explain`: name the cause in a log."""

import os
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from tfenv.cli.options import Json, current_project
from tfenv.cli.output import emit_json, message, result
from tfenv.diagnose.exit_codes import parse_exit
from tfenv.diagnose.explain import Explanation, explain_log
from tfenv.diagnose.explain.logs import decoded
from tfenv.diagnose.finding import Finding
from tfenv.errors import BadRequest

_INDENT = " " * 8
_EXIT_HINT = "Write it as in 139, -11, SIGSEGV, -1073740791 or 0xC0000409."
_NEXT_STEP = "`tfenv verify` tests the environment itself, and `tfenv doctor` the machine."


def command(
    log: Annotated[
        str | None,
        typer.Argument(
            metavar="FILE|-|CODE",
            help="A saved log, `-` for standard input, or an exit code.",
            show_default=False,
        ),
    ] = None,
    exit_code: Annotated[
        str | None,
        typer.Option("--exit-code", metavar="CODE", help="How the program ended, if the log does not say."),
    ] = None,
    json: Json = False,
) -> None:
    """Name the cause of the failure in a log, the line that shows it, and the fix."""
    current_project()  # a team's own signatures apply too
    code = None if exit_code is None else parse_exit(exit_code.strip())
    if exit_code is not None and code is None:
        raise BadRequest(f"{exit_code!r} is not an exit code", hint=_EXIT_HINT)
    explanation = _explain(log, code)
    if json:
        findings = [finding.as_json() for finding in explanation.findings]
        emit_json({"findings": findings, "unexplained": explanation.unexplained})
    else:
        result(_describe_explanation(explanation))


def _explain(log: str | None, code: int | None) -> Explanation:
    if log is None and code is not None:
        return explain_log([], exit_code=code)
    if log is None or log == "-":
        return _explain_input(code, asked=log == "-")
    if parse_exit(log) is not None and not os.path.lexists(log):
        return explain_log([log], exit_code=code)
    try:
        with Path(log).open("rb") as stream:
            return explain_log(decoded(stream, log), exit_code=code)
    except (OSError, ValueError) as error:
        reason = "it is a folder" if os.path.isdir(log) else getattr(error, "strerror", error)  # noqa: PTH112
        raise BadRequest(
            f"Cannot read {textwrap.shorten(log, 200)}: {reason}",
            hint="Give the path of a saved log, or run `tfenv explain -` and paste the text.",
        ) from error


def _explain_input(code: int | None, *, asked: bool) -> Explanation:
    if sys.stdin is None or (sys.stdin.isatty() and not asked):
        raise BadRequest("There is no log to read", hint="Run `tfenv explain FILE`, or `tfenv explain -`.")
    if sys.stdin.isatty():
        message(f"Paste the log, then press {'Ctrl+Z and Enter' if os.name == 'nt' else 'Enter and Ctrl+D'}.")
    return explain_log(decoded(sys.stdin.buffer, "The input"), exit_code=code)


def _describe_explanation(explanation: Explanation) -> str:
    findings = explanation.findings
    if explanation.unexplained:
        opening = f"tfenv does not know the cause of this error:\n  {explanation.unexplained}\n{_NEXT_STEP}"
    elif any(finding.severity != "info" for finding in findings):
        opening = ""
    elif findings:
        opening = f"Nothing here that tfenv recognises needs action. It knows of no cause.\n{_NEXT_STEP}"
    elif explanation.is_empty:
        opening = f"The log is empty, so tfenv does not know the cause.\n{_NEXT_STEP}"
    else:
        opening = f"tfenv recognises nothing in this log, so it does not know the cause.\n{_NEXT_STEP}"
    return "\n\n".join(filter(None, (opening, describe_findings(findings))))


def describe_findings(findings: Sequence[Finding]) -> str:
    return "\n\n".join(map(_describe, findings))


def _describe(finding: Finding) -> str:
    """Lines are left whole, so that commands can be copied and the evidence can be searched for."""
    parts = [f"{finding.severity}: {finding.summary} [{finding.id}]"]
    for label, text in (("seen:", finding.evidence), ("fix:", finding.fix)):
        if text:
            parts.append(f"  {label:6}" + text.replace("\n", f"\n{_INDENT}"))
    return "\n".join(parts)
