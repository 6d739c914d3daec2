"""A finding: one cause, the evidence for it, and its cure."""

from dataclasses import asdict, dataclass
from typing import Literal

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Finding:
    id: str
    severity: Severity
    summary: str
    evidence: str
    fix: str

    def as_json(self) -> dict[str, str]:
        return asdict(self)
