"""This module gives each pin that had to go the nearest version that works, in place of any version."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.trials import Trials
from tfenv.lock.solving.by_date.releases import ReleaseIndex
from tfenv.matrix.versions import boundary_versions
from tfenv.target import Target

# Each search takes a few trials. Where more pins than this had to go, little is left of the project's set.
_MOST_SEARCHES = 8


def repin_to_nearest_versions(
    originals: Sequence[Dependency],
    relaxed: Sequence[Dependency],
    trials: Trials,
    index: ReleaseIndex,
    targets: Sequence[Target],
) -> list[Dependency]:
    """Return the `relaxed` packages, with a pin again on each one that lost the pin of its original."""
    current = list(relaxed)
    unpinned = [
        position
        for position, package in enumerate(relaxed)
        if originals[position].specifier and not package.specifier and not package.dropped
    ]
    for position in unpinned[:_MOST_SEARCHES]:
        original = originals[position]
        working = trials.find_version(original.name, current)
        if working is not None:
            versions = _list_versions_between(original, working, index, targets)
            current[position] = _pin_first_that_works(versions, position, current, trials)
    return current


def _list_versions_between(
    package: Dependency, working: Version, index: ReleaseIndex, targets: Sequence[Target]
) -> list[Version]:
    """Return the versions that need no compiler, from the one next to the pin to the one that works."""
    on_each_target = [
        {one.version for one in index.list_releases(package.name, target) if not one.needs_compiler}
        for target in targets
        if package.applies_to(target.platform, target.python)
    ]
    usable = set.intersection(*on_each_target) if on_each_target else set()
    untried = sorted(version for version in {*usable, working} if version not in package.specifier)
    bounds = boundary_versions(package.specifier)
    if not bounds or working in package.specifier:
        return []
    if working > min(bounds):
        return [version for version in untried if min(bounds) < version <= working]
    return [version for version in reversed(untried) if working <= version < max(bounds)]


def _pin_first_that_works(
    versions: Sequence[Version], position: int, packages: Sequence[Dependency], trials: Trials
) -> Dependency:
    """Search by halves, since the versions beyond one that works nearly always work too."""

    def pin(version: Version) -> Dependency:
        return replace(packages[position], specifier=SpecifierSet(f"=={version}"))

    def works(version: Version) -> bool:
        trial = list(packages)
        trial[position] = pin(version)
        try:
            return trials.try_resolving(trial) is None
        except BadRequest:  # the planner knows that this version does not suit TensorFlow
            return False

    if versions and works(versions[0]):
        return pin(versions[0])
    first = bisect_left(versions, True, lo=1, key=works)
    return pin(versions[first]) if first < len(versions) else packages[position]
