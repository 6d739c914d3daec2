"""This module puts findings into words, for `verify`, `doctor` and `explain`."""

from collections.abc import Sequence

from tfenv.diagnose.finding import Finding
from tfenv.progress import format_count

_CONTINUATION_INDENT = " " * len("  seen: ")


def describe_findings(findings: Sequence[Finding]) -> str:
    """Return a paragraph for each finding: its summary, what was seen, and the fix."""
    return "\n\n".join(_describe_finding(finding) for finding in findings)


def describe_problems(findings: Sequence[Finding]) -> str:
    """Return the errors and the warnings in full, and one short line for all of the harmless notes."""
    problems = [finding for finding in findings if finding.severity != "info"]
    paragraphs = [_describe_finding(problem) for problem in problems]
    note_count = len(findings) - len(problems)
    if note_count:
        notes = format_count(note_count, "harmless note")
        paragraphs.append(f"info: To see {notes}, add `--verbose`.")
    return "\n\n".join(paragraphs)


def describe_what_matters(findings: Sequence[Finding], *, verbose: bool) -> str:
    """Return the findings, but cut the harmless notes short if they would hide a real problem."""
    has_only_notes = all(finding.severity == "info" for finding in findings)
    return describe_findings(findings) if verbose or has_only_notes else describe_problems(findings)


def _describe_finding(finding: Finding) -> str:
    lines = [f"{finding.severity}: {finding.summary} [{finding.id}]"]
    if finding.evidence:
        lines.append(f"  seen: {_indent_later_lines(finding.evidence)}")
    if finding.fix:
        lines.append(f"  fix:  {_indent_later_lines(finding.fix)}")
    return "\n".join(lines)


def _indent_later_lines(text: str) -> str:
    return text.replace("\n", f"\n{_CONTINUATION_INDENT}")
