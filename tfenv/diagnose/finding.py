"""This module defines a finding, which is what `verify`, `doctor` and `explain` all report."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Literal

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")  # the most severe first


@dataclass(frozen=True)
class Finding:
    """A problem or a note, with the evidence for it and its fix. The fields are JSON keys."""

    id: str  # such as "cuda-library-missing"; docs/reference/findings.md lists them all
    severity: Severity
    summary: str
    evidence: str  # what was seen, such as a line of a log
    fix: str

    def with_severity(self, severity: Severity) -> "Finding":
        """Return a copy that has this severity in place of the catalogue's."""
        return replace(self, severity=severity)

    def as_json(self) -> dict[str, str]:
        """Return the finding as `--json` prints it."""
        return asdict(self)


def sort_by_severity(findings: Iterable[Finding]) -> list[Finding]:
    """Return the errors, then the warnings, then the notes. Each group keeps its order."""
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))


def has_error(findings: Iterable[Finding]) -> bool:
    """Tell whether any of the findings is an error."""
    return any(finding.severity == "error" for finding in findings)
