"""This module explains why the user's command failed, in an environment that has just passed its test."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tfenv.diagnose.catalog import make_finding
from tfenv.diagnose.exit_codes import decode_exit, describe_exit
from tfenv.diagnose.explain import Explanation, explain_text
from tfenv.diagnose.finding import Finding, has_error
from tfenv.diagnose.missing_names import explain_missing_name
from tfenv.diagnose.tracebacks import TRACEBACK_START, find_last_traceback
from tfenv.diagnose.verify.report import Report

_LAST_LINES = 4
_MAX_LINE_LENGTH = 300
_DIGITS = re.compile(r"\d+")  # times and process ids differ between two runs
_CRASH_ID = "native-crash"


def explain_failure(output: str, exit_code: int | None, report: Report) -> Explanation:
    """Return the findings in the end of the command's output. If they name no cause, quote its last error."""
    lines = _drop_lines_of_probe(output, report)
    log = "\n".join(lines)
    installation = report.installation
    tensorflow = installation.tensorflow if installation else None
    values = {"tensorflow": str(tensorflow.version)} if tensorflow else {}

    has_crashed = exit_code is None or decode_exit(exit_code) is not None
    traceback = None if has_crashed else find_last_traceback(log)
    if traceback:
        missing_name = explain_missing_name(traceback, installation) if installation else None
        if missing_name:
            return Explanation((missing_name,))
        # An earlier error that the program survived must not be blamed for one that tfenv does not know.
        if not has_error(explain_text(traceback.text, values=values)):
            return Explanation((), _quote(traceback.error.splitlines()[:_LAST_LINES]))

    findings = explain_text(log, exit_code=exit_code, values=values)
    last_lines = _quote(lines[-_LAST_LINES:])
    problems = tuple(_adapt_advice(one, exit_code, last_lines) for one in findings if one.severity != "info")
    if has_error(problems):
        return Explanation(problems)
    return Explanation(problems, last_lines or "It printed no error message.")


def _drop_lines_of_probe(output: str, report: Report) -> list[str]:
    """Leave out what TensorFlow also printed in the stages that passed, such as warnings about CUDA."""
    harmless: set[str] = set()
    for node in report.nodes:
        for stage in node.run.stages:
            if stage.status == "passed":
                harmless.update(_DIGITS.sub("", line) for line in stage.output.splitlines() if line.strip())
    harmless.discard(TRACEBACK_START)  # the command's own traceback starts with the same line
    return [line for line in output.splitlines() if line.strip() and _DIGITS.sub("", line) not in harmless]


def _adapt_advice(finding: Finding, exit_code: int | None, last_lines: str) -> Finding:
    """Keep a finding from sending the user back to the test that has just passed."""
    if finding.id == _CRASH_ID and exit_code and decode_exit(exit_code):
        seen = last_lines or finding.evidence
        return make_finding(f"{_CRASH_ID}/command", seen, exit=describe_exit(exit_code))
    if "`tfenv verify`" in finding.fix:
        return replace(
            finding, fix=f"{finding.fix} You can skip `tfenv verify`, since its test has just passed."
        )
    return finding


def _quote(lines: Sequence[str]) -> str:
    return "\n".join(line.strip()[:_MAX_LINE_LENGTH] for line in lines)
