"""This module puts findings into words, for `verify`, `doctor` and `explain`."""

from collections.abc import Sequence

from tfenv.diagnose.finding import Finding

_CONTINUATION_INDENT = " " * len("  seen: ")


def describe_findings(findings: Sequence[Finding]) -> str:
    """Return a paragraph for each finding: its summary, what was seen, and the fix."""
    return "\n\n".join(_describe_finding(finding) for finding in findings)


def _describe_finding(finding: Finding) -> str:
    # Long lines are not wrapped, so that a command can be copied and the evidence can be searched for.
    lines = [f"{finding.severity}: {finding.summary} [{finding.id}]"]
    if finding.evidence:
        lines.append(f"  seen: {_indent_later_lines(finding.evidence)}")
    if finding.fix:
        lines.append(f"  fix:  {_indent_later_lines(finding.fix)}")
    return "\n".join(lines)


def _indent_later_lines(text: str) -> str:
    return text.replace("\n", f"\n{_CONTINUATION_INDENT}")
