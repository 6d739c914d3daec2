"""This module writes and reads the marker that limits a `pylock.toml` entry to some platforms and groups."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from packaging.markers import Marker

from tfenv.platforms import get_platform


class Scope(NamedTuple):
    """Where an entry is installed. An empty part sets no limit."""

    platforms: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()


def marker_for(scope: Scope) -> str:
    """Return the marker that holds in this scope only, or an empty text if the scope has no limit.

    Earlier releases of tfenv compare it as text, so keep its quotes and brackets as they are.
    """
    on_platforms = " or ".join(f"({get_platform(name).marker})" for name in scope.platforms)
    in_groups = " or ".join(f"'{name}' in dependency_groups" for name in scope.groups)
    if on_platforms and in_groups:
        return f"({on_platforms}) and ({in_groups})"
    return on_platforms or in_groups


def scope_of(marker: Marker, whole_lock: Scope) -> Scope | None:
    """Return the part of the lock that a marker holds in, or None if `marker_for` did not write it."""
    with suppress(ValueError, KeyError):  # an unknown platform, or a marker that cannot be evaluated
        platforms = tuple(name for name in whole_lock.platforms if _holds(marker, name, whole_lock.groups))
        if not platforms:
            return None
        groups: tuple[str, ...] = ()
        if not _holds(marker, platforms[0], ()):
            groups = tuple(name for name in sorted(whole_lock.groups) if _holds(marker, platforms[0], [name]))
        scope = Scope(platforms, groups)
        # Any other marker may depend on the machine that reads it.
        if marker == Marker(marker_for(scope)):
            return scope
        if groups and marker == Marker(marker_for(Scope(groups=groups))):
            return scope
    return None


def _holds(marker: Marker, platform: str, groups: Sequence[str]) -> bool:
    values: dict[str, str | frozenset[str]] = dict(get_platform(platform).marker_values)
    values["dependency_groups"] = frozenset(groups)
    return marker.evaluate(values, context="lock_file")
