"""This module chooses the days whose build tools, such as setuptools and Cython, a source package gets."""

from datetime import date

from packaging.version import Version

from tfenv.matrix.data_files import read_shipped

SOURCE_RECIPE = "recipes/source-packages.toml"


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
