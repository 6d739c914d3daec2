"""Write docs/reference/findings.md from the recipes. Run it after changing a finding."""

import re
from itertools import groupby
from pathlib import Path

from tfenv.diagnose.catalog import PLACEHOLDER, FindingTemplate, read_clues

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "reference" / "findings.md"

_OPENING = """\
# Findings

Every finding that `verify`, `doctor` and `explain` can report, by id. An id keeps its meaning in later
releases. Each has one row for each way that it can show. Words in capitals stand for values from your case.

`python scripts/write_findings.py` writes this page from `recipes/`.
"""


def render() -> str:
    """Return the page, which has a section for each id and a row for each of its variants."""
    findings = [clue for clue in read_clues(ROOT).values() if isinstance(clue, FindingTemplate)]
    findings.sort(key=lambda finding: (finding.id, finding.key))
    lines = [_OPENING]
    for finding_id, variants in groupby(findings, key=lambda finding: finding.id):
        lines += [f"## {finding_id}", "", "| Severity | Meaning | Fix |", "| --- | --- | --- |"]
        lines += [_render_row(variant) for variant in variants]
        lines.append("")
    return "\n".join(lines)


def _render_row(finding: FindingTemplate) -> str:
    meaning = _render_template(finding.summary)
    if finding.example:
        last_line = finding.example.splitlines()[-1].strip()
        meaning += f"<br>In a log: `` {_escape_pipes(last_line)} ``"
    return f"| {finding.severity} | {meaning} | {_render_template(finding.fix)} |"


def _render_template(template: str) -> str:
    """Return a finding's text on one line, with words in place of its placeholders."""
    text = PLACEHOLDER.sub(_describe_placeholder, template)
    return _escape_pipes(re.sub(r"\s*\n\s*", " ", text))


def _describe_placeholder(placeholder: re.Match[str]) -> str:
    if placeholder["fallback"] is None:
        return placeholder["name"].upper()
    return placeholder["fallback"]


def _escape_pipes(text: str) -> str:
    return text.replace("|", r"\|")


if __name__ == "__main__":
    PAGE.write_bytes(render().encode())
