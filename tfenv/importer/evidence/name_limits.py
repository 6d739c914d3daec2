"""This module keeps NumPy, SciPy, Pillow and Keras to the versions that have the names in the code."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.importer.dependency import Dependency
from tfenv.importer.evidence.known_names import KnownUse, show_name
from tfenv.importer.syntax.common import next_release
from tfenv.matrix.names import load_name_table
from tfenv.matrix.versions import ranges_overlap


class NameLimit(NamedTuple):
    """The versions of a package that still have a name."""

    package: str
    below: Version
    citation: str  # such as "main.py line 2 uses scipy.misc.imresize"

    @property
    def versions(self) -> SpecifierSet:
        return SpecifierSet(f"<{self.below}")


def find_name_limits(uses: Sequence[KnownUse]) -> tuple[NameLimit, ...]:
    """Return the limits that removed names put on their libraries, the lowest first."""
    limits = []
    # Names that are in the same releases give the same limit, so the first use speaks for them all.
    first_uses: dict[tuple[str, frozenset[Version]], KnownUse] = {}
    for use in uses:
        first_uses.setdefault((use.library, use.support.releases), use)
    for library, support, place in first_uses.values():
        last = max(support.releases)
        if library == "tensorflow" or last == load_name_table(library).releases[-1]:
            continue
        # The table has only some releases, so the limit stays within the series that was measured.
        next_measured = min(release for release in load_name_table(library).releases if release > last)
        if next_measured.major > last.major:
            below = next_release(last, parts=1)
        else:
            below = min(next_measured, next_release(last))
        citation = f"{place} uses {show_name(support.name, support.keyword)}"
        limits.append(NameLimit(library, below, citation))
    return tuple(sorted(limits, key=lambda limit: limit.below))


def apply_name_limits(packages: Sequence[Dependency], limits: Sequence[NameLimit]) -> list[Dependency]:
    """Give each package the lowest limit that its own line allows. A pin is never changed."""
    return [_apply_lowest_limit(package, limits) for package in packages]


def _apply_lowest_limit(package: Dependency, limits: Sequence[NameLimit]) -> Dependency:
    if package.dropped or package.url:
        return package
    for limit in limits:
        if limit.package != package.name or not ranges_overlap(package.specifier, limit.versions):
            continue
        if not ranges_overlap(package.specifier, SpecifierSet(f">={limit.below}")):
            return package  # its line is within the limit already
        limited = replace(package, specifier=package.specifier & limit.versions)
        return limited.with_reason(f"{limit.citation}, which later versions lack")
    return package
