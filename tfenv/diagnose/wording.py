"""This module puts lists of names and versions into words, for the texts of findings."""

from collections.abc import Collection, Sequence
from itertools import groupby

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix import Matrix
from tfenv.util.words import join_words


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


def describe_allowed_versions(allowed: SpecifierSet, installed: Version | None) -> str:
    """Put a range into words that follow a package's name, as in `3.9.2 or newer, but below 3.21`.

    It is just `1` if the range ends with version 1 and the user has a later one. No limit gives no text.
    """
    limits: dict[str, list[Version]] = {">=": [], "<": [], "<=": []}
    for bound in allowed:
        if bound.operator == "==":
            return bound.version.removesuffix(".*")
        if bound.operator in limits:
            limits[bound.operator].append(Version(bound.version))
        elif bound.operator == "~=":
            *kept, raised, _dropped = Version(bound.version).release
            limits[">="].append(Version(bound.version))
            limits["<"].append(Version(".".join(map(str, [*kept, raised + 1]))))
        elif installed and not bound.contains(installed, prereleases=True):
            return str(allowed)  # bounds such as `!=` are rare, and clearer as they are written

    oldest = max(limits[">="], default=None)
    too_new = min(limits["<"], default=None)
    newest = min(limits["<="], default=None)
    if newest and (too_new is None or newest < too_new):
        return f"{oldest} or newer, up to {newest}" if oldest else f"{newest} or older"
    if too_new is None:
        return f"{oldest} or newer" if oldest else ""
    if too_new == Version("2") and installed and installed >= too_new:
        return "1"
    return f"{oldest} or newer, but below {too_new}" if oldest else f"below {too_new}"


def describe_runs(chosen: Collection[Version], measured: Sequence[Version]) -> str:
    """Name some of the measured releases, with consecutive ones as a span: `1.13 to 1.15 and 2.4`."""
    return join_words(_list_spans(chosen, measured))


def describe_series(chosen: Sequence[Version], matrix: Matrix) -> str:
    """Name these TensorFlow series, with consecutive ones as a span: `1.13 to 2.3, 2.12`."""
    return ", ".join(_list_spans(chosen, [release.series for release in matrix.releases])) or "none"


def _list_spans(chosen: Collection[Version], releases: Sequence[Version]) -> list[str]:
    runs = groupby(releases, key=lambda release: release in chosen)
    return [describe_span(list(run)) for is_chosen, run in runs if is_chosen]
