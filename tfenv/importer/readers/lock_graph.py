"""This module works out on which platforms and Pythons each package of a lock is needed, and by which group.

The locks of uv and Poetry hold the packages of every platform, Python and group in one list. The markers
are on the links between the packages, so only a walk from the project itself shows what to install.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.importer.dependency import Dependency
from tfenv.importer.readers.documents import lookup
from tfenv.matrix.versions import allows_series
from tfenv.platforms import PLATFORMS, get_platform
from tfenv.util.markers import marker_holds
from tfenv.util.requirement_lines import normalize_name

MAIN_GROUP = ""

_PYTHON_MINORS = range(6, 20)
_EXTRA_NAME = re.compile(r"""extra\s*==\s*["']([^"']*)""")

_System = tuple[str, int]  # a platform, and the minor version of Python 3


class Link(NamedTuple):
    """A requirement of one package, or of the project, on a package in the lock."""

    position: int  # of that package in the lock's list
    extra: str = ""
    marker: str = ""


# The links of each package, by its position and by the extra that adds them ("" for its own).
Links = Mapping[tuple[int, str], Sequence[Link]]


def name_of(table: Any) -> str:
    """Return the normalised name in one of a lock's tables."""
    return normalize_name(str(lookup(table, "name") or ""))


def find_positions(packages: Sequence[Any]) -> dict[str, list[int]]:
    """Return where each name stands in a lock's list. A lock may have several versions of one package."""
    positions: dict[str, list[int]] = {}
    for position, package in enumerate(packages):
        positions.setdefault(name_of(package), []).append(position)
    return positions


def select_packages(
    packages: Sequence[Dependency], links: Links, groups: Mapping[str, Sequence[Link]], pythons: SpecifierSet
) -> Iterator[Dependency]:
    """Yield the packages that some group needs, each with a marker unless every system needs it.

    `groups` has the project's own links. A package that `MAIN_GROUP` never needs is optional.
    """
    minors = [minor for minor in _PYTHON_MINORS if allows_series(pythons, Version(f"3.{minor}"))]
    minors = minors or list(_PYTHON_MINORS)
    everywhere = frozenset((platform, minor) for platform in PLATFORMS for minor in minors)
    needs = {group: _walk(groups[group], links, everywhere) for group in sorted(groups)}
    for position, package in enumerate(packages):
        for group, systems in needs.items():
            if position in systems:
                marker = _describe(systems[position], minors)
                yield replace(package, marker=marker, optional_group=group)
                break


def _walk(roots: Iterable[Link], links: Links, everywhere: frozenset[_System]) -> dict[int, set[_System]]:
    """Return the systems on which each package is reached from these links, if there are any."""
    reached: dict[tuple[int, str], set[_System]] = {}
    pending = [(link, everywhere) for link in roots]
    while pending:
        link, systems = pending.pop()
        for node in {(link.position, ""), (link.position, link.extra)}:
            new_systems = (systems & _find_systems(link.marker)) - reached.get(node, set())
            if new_systems:
                reached.setdefault(node, set()).update(new_systems)
                pending += [(next_link, new_systems) for next_link in links.get(node, ())]
    return {position: systems for (position, extra), systems in reached.items() if not extra}


@cache
def _find_systems(marker: str) -> frozenset[_System]:
    """Return the systems on which a marker holds. A lock names an extra only if something asks for it."""
    extras = ["", *_EXTRA_NAME.findall(marker)]
    return frozenset(
        (platform, minor)
        for platform in PLATFORMS
        for minor in _PYTHON_MINORS
        if any(marker_holds(marker, platform, Version(f"3.{minor}"), extra) for extra in extras)
    )


def _describe(systems: set[_System], minors: Sequence[int]) -> str:
    """Return a short marker that holds on just these systems."""
    platforms_by_pythons: dict[str, list[str]] = {}
    for platform in PLATFORMS:
        needed = {minor for minor in minors if (platform, minor) in systems}
        for pythons in _describe_pythons(needed, minors):
            platforms_by_pythons.setdefault(pythons, []).append(platform)
    alternatives = [
        " and ".join(part for part in (platform, pythons) if part)
        for pythons, platforms in platforms_by_pythons.items()
        for platform in _describe_platforms(platforms)
    ]
    return " or ".join(alternatives)


def _describe_pythons(needed: set[int], minors: Sequence[int]) -> Iterator[str]:
    """Yield a marker for each unbroken run of the needed Pythons."""
    for is_needed, group in groupby(minors, key=needed.__contains__):
        run = list(group)
        if not is_needed:
            continue
        limits = []
        if run[0] != minors[0]:
            limits.append(f'python_version >= "3.{run[0]}"')
        if run[-1] != minors[-1]:
            limits.append(f'python_version < "3.{run[-1] + 1}"')
        yield " and ".join(limits)


def _describe_platforms(platforms: Sequence[str]) -> list[str]:
    """Return markers of which one holds on each of these platforms."""
    if len(platforms) == len(PLATFORMS):
        return [""]
    values = {platform: get_platform(platform).marker_values for platform in PLATFORMS}
    other_systems = {values[platform]["sys_platform"] for platform in PLATFORMS if platform not in platforms}
    markers = []
    for platform in platforms:
        marker = f'sys_platform == "{values[platform]["sys_platform"]}"'
        if values[platform]["sys_platform"] in other_systems:
            marker += f' and platform_machine == "{values[platform]["platform_machine"]}"'
        markers.append(marker)
    return list(dict.fromkeys(markers))
