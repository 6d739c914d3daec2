"""This module works on requirements as the user wrote them, which may not even be valid."""

import re
from collections.abc import Sequence

_LEADING_NAME = re.compile(r"\s*(?P<name>[A-Za-z0-9][A-Za-z0-9._-]*)\s*(?:$|[\[(<>=!~;@])")  # scipy>=1.7
_NAME_SEPARATORS = re.compile(r"[-_.]+")  # as in PEP 503; `packaging.utils` is slow to import


def parse_requirement_name(line: str) -> str:
    """Return the normalised name of the package, or the whole line if it does not start with a name."""
    match = _LEADING_NAME.match(line)
    if match is None:
        return line
    return _NAME_SEPARATORS.sub("-", match["name"]).lower()


def merge_requirements(existing: Sequence[str], added: Sequence[str]) -> tuple[str, ...]:
    """Return both lists as one, in which a new line replaces the existing ones for the same package."""
    replaced_names = {parse_requirement_name(line) for line in added if line not in existing}
    merged = []
    for line in existing:
        if line in added or parse_requirement_name(line) not in replaced_names:
            merged.append(line)
    merged += added
    return tuple(dict.fromkeys(merged))
