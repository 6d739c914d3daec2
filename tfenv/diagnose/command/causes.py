"""This module explains why the user's command failed, in an environment that has just passed its test."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tfenv.diagnose.catalog import make_finding
from tfenv.diagnose.exit_codes import decode_exit, describe_exit
from tfenv.diagnose.explain import Explanation, KnownEnvironment, analyze_log, explain_text
from tfenv.diagnose.explain.ranking import NOT_ENVIRONMENT_ID
from tfenv.diagnose.explain.structure.python_errors import TRACEBACK_START
from tfenv.diagnose.finding import Finding, has_error
from tfenv.diagnose.locate import owning_environment
from tfenv.diagnose.verify.report import Report

_LAST_LINES = 4
_MAX_LINE_LENGTH = 300
_DIGITS = re.compile(r"\d+")  # times and process ids differ between two runs
_CRASH_ID = "native-crash"
_MISSING_NAME_ID = "name-in-other-release"  # scripts rely on this one id, for a name of any library


def explain_failure(output: str, exit_code: int | None, report: Report) -> Explanation:
    """Return the findings in the end of the command's output. If they name no cause, quote its last error."""
    lines = _drop_lines_of_probe(output, report)
    log = "\n".join(lines)
    known = None
    if report.installation:
        known = KnownEnvironment(report.installation, owning_environment(report.python))
    has_crashed = exit_code is None or decode_exit(exit_code) is not None
    analysis = analyze_log(
        [log], exit_code=exit_code, judge_ending=False, known=known, has_crashed=has_crashed
    )
    findings, failure = analysis.explanation.findings, analysis.failure

    if analysis.cause and analysis.cause.is_missing_name:
        return Explanation((replace(findings[0], id=_MISSING_NAME_ID),))
    if failure and failure.tool == "python" and not analysis.cause:
        # An earlier error that the program survived counts only if the last one is about the environment.
        own_errors = [finding for finding in explain_text(failure.text) if finding.severity == "error"]
        if not own_errors:
            return Explanation((), _quote(failure.message.splitlines()[:_LAST_LINES]))
        if own_errors[0].id == NOT_ENVIRONMENT_ID:
            return Explanation((own_errors[0],))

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
    harmless.discard(f"{TRACEBACK_START}:")  # the command's own traceback starts with the same line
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
