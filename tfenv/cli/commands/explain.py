"""This module is the command `tfenv explain`."""

import io
import os
import sys
from typing import Annotated

import typer

from tfenv.cli import options, output
from tfenv.cli.completion import complete_environment
from tfenv.cli.finding_text import describe_problems, describe_what_matters
from tfenv.cli.live_rows import live_rows
from tfenv.cli.output import print_json, print_message, print_result
from tfenv.cli.terminal import Terminal
from tfenv.diagnose.exit_codes import parse_exit
from tfenv.diagnose.explain import Explanation, KnownEnvironment, analyze_log
from tfenv.diagnose.explain.choice import OWN_MESSAGE_ID
from tfenv.errors import BadRequest
from tfenv.workflows.explain import explain_file, explain_stream, find_known_environment
from tfenv.workflows.steps.projects import using_current_project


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
        typer.Option(
            "--exit-code", metavar="CODE", help="The program's exit code, if the log does not show it."
        ),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name",
            "-n",
            metavar="NAME|DIR|PYTHON",
            help="The environment that the log comes from. Default: the project's, if there is one.",
            autocompletion=complete_environment,
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Read the log of a program that failed, and show the cause and the fix."""
    with using_current_project() as project:  # a project may add signatures of its own
        known = find_known_environment(name, project, Terminal(as_json=json))
        explanation = _explain_argument(log, _parse_exit_option(exit_code), known)
    if json:
        findings = [finding.as_json() for finding in explanation.findings]
        print_json({"findings": findings, "unexplained": explanation.unexplained})
    else:
        paragraphs = [_describe_doubt(explanation), _describe_findings(explanation)]
        print_result("\n\n".join(paragraph for paragraph in paragraphs if paragraph))


def _parse_exit_option(text: str | None) -> int | None:
    if text is None:
        return None
    exit_code = parse_exit(text.strip())
    if exit_code is None:
        raise BadRequest(
            f"{text!r} is not an exit code",
            hint="An exit code looks like 139, -11, SIGSEGV, -1073740791 or 0xC0000409.",
        )
    return exit_code


def _explain_argument(log: str | None, exit_code: int | None, known: KnownEnvironment | None) -> Explanation:
    """Explain what the argument names: a file, standard input, or an exit code alone."""
    if log is None and exit_code is not None:
        return analyze_log([], exit_code=exit_code, known=known).explanation
    if log is None or log == "-":
        return _explain_standard_input(exit_code, known, may_wait_for_paste=log == "-")
    if parse_exit(log) is not None and not os.path.lexists(log):
        return analyze_log([log], exit_code=exit_code, known=known).explanation
    return explain_file(log, exit_code, known)


def _explain_standard_input(
    exit_code: int | None, known: KnownEnvironment | None, *, may_wait_for_paste: bool
) -> Explanation:
    if sys.stdin is None or (sys.stdin.isatty() and not may_wait_for_paste):
        raise BadRequest(
            "There is no log to read", hint="Run `tfenv explain FILE`. To paste a log, run `tfenv explain -`."
        )
    if not sys.stdin.isatty():
        return explain_stream(sys.stdin.buffer, "The input", exit_code, known)
    end_keys = "Ctrl+Z and Enter" if os.name == "nt" else "Enter and Ctrl+D"
    print_message(f"Paste the log, then press {end_keys}.")
    with live_rows.erased():  # a spinner would draw over what the user pastes
        pasted = sys.stdin.buffer.read()  # in chunks, it would take the end key twice
    return explain_stream(io.BytesIO(pasted), "The input", exit_code, known)


def _describe_findings(explanation: Explanation) -> str:
    if explanation.unexplained and not output.verbose:
        return describe_problems(explanation.findings)  # an error that tfenv does not know is still an error
    return describe_what_matters(explanation.findings, verbose=output.verbose)


def _describe_doubt(explanation: Explanation) -> str:
    """Say that tfenv does not know the cause, and what to try next. Return no text if it does know."""
    if explanation.unexplained:
        doubt = f"tfenv does not know the cause of this error:\n  {explanation.unexplained}"
    elif any(finding.severity != "info" or finding.id == OWN_MESSAGE_ID for finding in explanation.findings):
        return ""
    elif explanation.is_empty and not explanation.findings:
        doubt = "The log is empty, so tfenv does not know the cause."
    else:
        doubt = "tfenv found no known problem in this log."
    return (
        f"{doubt}\nhint: Run `tfenv verify` to test the environment, or `tfenv doctor` to check the machine."
    )
