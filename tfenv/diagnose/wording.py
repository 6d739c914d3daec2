"""This module puts lists of names and versions into words, for the texts of findings."""

from collections.abc import Sequence

from packaging.version import Version

from tfenv.matrix import Matrix


def join_first(names: Sequence[str], most: int = 4, *, separator: str = ", ") -> str:
    """Join the first few names and count the rest, as in `a, b, c, d and 2 more`."""
    shown = separator.join(names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most} more"
    return shown


def describe_span(versions: Sequence[Version]) -> str:
    """Name the oldest and the newest of the versions, as in `2.4 to 2.10`."""
    if not versions:
        return ""
    oldest, newest = min(versions), max(versions)
    return str(oldest) if oldest == newest else f"{oldest} to {newest}"


def describe_series(chosen: Sequence[Version], matrix: Matrix) -> str:
    """Name these TensorFlow series, with consecutive ones as a span: `1.13 to 2.3, 2.12`."""
    groups: list[list[Version]] = [[]]
    for release in matrix.releases:
        if release.series in chosen:
            groups[-1].append(release.series)
        else:
            groups.append([])
    spans = [describe_span(group) for group in groups if group]
    return ", ".join(spans) or "none"
