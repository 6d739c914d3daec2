"""The user's packages, as lines of text."""

import re
from collections.abc import Sequence

_NAME = re.compile(r"\s*([A-Za-z0-9][A-Za-z0-9._-]*)\s*(?:$|[\[(<>=!~;@])")


def line_name(line: str) -> str:
    """The normalised name of the package, or the whole line where it starts with no name."""
    named = _NAME.match(line)
    return re.sub(r"[-_.]+", "-", named[1]).lower() if named else line


def merge_lines(listed: Sequence[str], added: Sequence[str]) -> tuple[str, ...]:
    """An added line takes the place of the listed ones for the same package."""
    replaced = {line_name(line) for line in added if line not in listed}
    kept = (line for line in listed if line in added or line_name(line) not in replaced)
    return tuple(dict.fromkeys((*kept, *added)))
