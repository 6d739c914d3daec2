"""`tfenv explain`: name the cause in a log."""

from collections.abc import Sequence

from tfenv.diagnose.model import Finding


def describe_findings(findings: Sequence[Finding]) -> str:
    return "\n\n".join(map(_describe, findings))


def _describe(finding: Finding) -> str:
    parts = [f"{finding.severity}: {finding.summary} [{finding.id}]"]
    for label, text in (("seen", finding.evidence), ("fix", finding.fix)):
        if text:
            parts.append(f"  {label + ':':6}" + text.replace("\n", "\n        "))
    return "\n".join(parts)
