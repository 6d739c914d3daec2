"""This module knows what tfenv itself has printed, so that none of it is taken for a program's failure."""

import re
from functools import cache

from tfenv.diagnose.catalog import load_templates
from tfenv.diagnose.finding import SEVERITIES, Finding
from tfenv.matrix.data_files import read_shipped

# A plan quotes the error that each of its version limits prevents, and a warning that of an add-on's test.
_START_OF_QUOTATION = re.compile(r'fails?:\s+"')
_RESULT_OF_TEST = re.compile(r"tfenv's\s+test\s+with\s+TensorFlow\s+[\d.]+,\s+\S+\s+failed:.*(?:\n[ \t]+.*)*")
_PRINTED_FINDING = re.compile(
    r"\n(?P<severity>error|warning|info): (?P<summary>(?:(?!\n(?:error|warning|info): )[\s\S]){1,900}?)"
    r"\s\[(?P<id>[a-z0-9-]{1,40})\]\n(?:seen|fix):"
)


def remove_quoted_errors(text: str) -> str:
    """Remove the sentences in which tfenv quotes an error as the reason for a choice."""
    if _START_OF_QUOTATION.search(text):
        text = _reasons_with_quotations().sub("", text)
    return _RESULT_OF_TEST.sub("", text)


def read_printed_findings(text: str) -> list[Finding]:
    """Return the findings that tfenv has printed in a cleaned log, unless a program has failed after them.

    Their evidence would be explained less well a second time, without the environment that they came from.
    """
    printed = list(_PRINTED_FINDING.finditer(text))
    if not printed or "\nTraceback " in text[text.rfind("\nfix:") :]:
        return []
    known_ids = {template.id for template in load_templates().values()}
    findings = []
    for match in printed:
        if match["id"] in known_ids:
            severity = next(one for one in SEVERITIES if one == match["severity"])
            summary = "tfenv has printed this finding itself."
            seen = " ".join(match["summary"].split())
            findings.append(
                Finding(match["id"], severity, summary, seen, "Follow the fix that it gave there.")
            )
    return findings


@cache
def _reasons_with_quotations() -> re.Pattern[str]:
    """Return a pattern for each such reason, however it is wrapped."""
    reasons = [cap["reason"] for cap in read_shipped("recipes/caps.toml")["cap"] if '"' in cap["reason"]]
    return re.compile("|".join(r"\s+".join(map(re.escape, reason.split())) for reason in reasons))
