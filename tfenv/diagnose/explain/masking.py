"""This module hides the passwords in a log, because people paste an explanation into bug reports."""

import re
from dataclasses import replace

from tfenv.diagnose.finding import Finding
from tfenv.network.credentials import MASK, hide_credentials

# `password=abc`, `"api_key": "abc"`, `--password abc` or `Authorization: Bearer abc`.
# A bare `token` is left alone, since in a model's log it is a piece of text.
_NAMED_SECRET = re.compile(
    r"""(?P<name>
        (?:password|passwd|secret|(?:api|access|secret)[_-]?key|(?:access|api|auth|hf)[_-]?token)
        ['"]?\ *[=:]\ *
      | --password\ +
      | authorization['"]?:\ *['"]?(?:bearer|basic)\ +
    )
    (?:"[^"\n]*"?|'[^'\n]*'?|[^\s'"&]+)""",
    re.IGNORECASE | re.VERBOSE,
)


def hide_logins(log_text: str) -> str:
    """Mask the credentials in a log's addresses. Once a line is cut short, they cannot be recognised."""
    if "://" not in log_text:
        return log_text
    # Most lines have no address, and the search would be slow on a large log.
    return "\n".join(hide_credentials(line) if "://" in line else line for line in log_text.split("\n"))


def hide_in_quote(text: str) -> str:
    """Mask every secret in a text that was quoted from a log."""
    return _NAMED_SECRET.sub(rf"\g<name>{MASK}", hide_credentials(text))


def hide_in_finding(finding: Finding) -> Finding:
    """Mask every secret in the parts of a finding that quote the log."""
    return replace(finding, summary=hide_in_quote(finding.summary), evidence=hide_in_quote(finding.evidence))
