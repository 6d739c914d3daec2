"""This module chooses the build tools, such as setuptools and Cython, that a source package gets."""

import re
from datetime import date

from packaging.version import Version

from tfenv.matrix.data_files import read_shipped

SOURCE_RECIPE = "recipes/source-packages.toml"

_MISSING_MODULE = re.compile(r"No module named '?(\w+)")
_IMPORTED_MODULE = re.compile(r"^\s*(?:from|import)\s+(\w+)", re.MULTILINE)


def list_tool_days(published: date | None, python: Version) -> list[date | None]:
    """Return the days to try, best first, for a package of this date. None stands for today's tools."""
    if published is None:
        return [None]
    first_days: dict[str, date] = read_shipped(SOURCE_RECIPE)["first_tool_days"]
    first_day_for_python = first_days.get(f"{python.major}.{python.minor}")
    days = []
    if first_day_for_python:
        days.append(max(published, first_day_for_python))
    # Tools that are older than the Python often run on it, and they still have what later ones removed.
    days.append(max(published, min(first_days.values())))
    return [*dict.fromkeys(days), None]


def find_undeclared_tools(output: str, script: str = "") -> set[str]:
    """Return the known tools that a failed build may have lacked, from its output and its setup.py."""
    # A script may catch the failed import, and stop with words of its own.
    modules = {*_MISSING_MODULE.findall(output), *_IMPORTED_MODULE.findall(script)}
    known: dict[str, str] = read_shipped(SOURCE_RECIPE)["undeclared_tools"]
    return {known[module] for module in modules if module in known}
