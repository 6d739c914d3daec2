"""This module resolves under a date limit. Where that fails, it gives the packages at fault a later day."""

from bisect import bisect_left
from collections.abc import Collection
from dataclasses import replace
from datetime import date

from packaging.specifiers import SpecifierSet

from tfenv.lock.solving.by_date.compiled_sources import resolve_avoiding_compilers
from tfenv.lock.solving.by_date.inputs import (
    DatedSolution,
    last_day_of,
    list_allowed_releases,
    with_later_days,
    with_releases,
)
from tfenv.lock.solving.by_date.releases import Release, ReleaseIndex, choose_release
from tfenv.lock.solving.by_date.requirements import find_blamed_names, list_demands
from tfenv.lock.solving.uv_errors import NO_UPLOAD_TIMES, BuildFailed, NoSolution
from tfenv.lock.solving.uv_resolver import ResolverInput

# After this many failed builds, only the newest release is tried. Each takes seconds, and the next release
# often fails in the same way.
_MOST_FAILED_BUILDS = 3


def resolve_allowing_later_days(inputs: ResolverInput, index: ReleaseIndex) -> DatedSolution:
    """Resolve with as few later releases as it takes. Raise NoSolution if no date would help."""
    failed_builds: list[BuildFailed] = []
    while True:
        try:
            return resolve_avoiding_compilers(inputs, index)
        except NoSolution as failure:
            if NO_UPLOAD_TIMES in failure.explanation:
                raise
            missing = _find_missing_releases(failure, inputs, index)
            if not missing:
                return _resolve_conflict(failure, inputs, index)
            inputs = with_releases(inputs, missing)
        except BuildFailed as failure:
            failed_builds.append(failure)
            attempts = [one for one in failed_builds if _name_of(one) == _name_of(failure)]
            following = _find_following_release(failure, inputs, index, len(attempts) >= _MOST_FAILED_BUILDS)
            if not following or len(attempts) > _MOST_FAILED_BUILDS:
                raise attempts[0] from None
            inputs = with_releases(inputs, following)


def _find_missing_releases(
    failure: NoSolution, inputs: ResolverInput, index: ReleaseIndex
) -> dict[str, Release]:
    """Return the earliest release for each demand that nothing could meet by its package's last day."""
    demands = [demand for demand in list_demands(failure.explanation) if demand[0] not in inputs.undated]
    index.fetch(name for name, _ in demands)
    missing: dict[str, Release] = {}
    for name, needed in demands:
        last_day = last_day_of(name, inputs)
        releases = list_allowed_releases(name, inputs, index, needed)
        if any(release.ready <= last_day for release in releases):
            continue
        release = choose_release(releases, last_day)
        if release and (name not in missing or release.ready < missing[name].ready):
            missing[name] = release
    return missing


def _name_of(failure: BuildFailed) -> str:
    return failure.requirement.partition("==")[0]


def _find_following_release(
    failure: BuildFailed, inputs: ResolverInput, index: ReleaseIndex, skip_to_newest: bool
) -> dict[str, Release]:
    """Return, under its name, the release to try after a source package that did not build."""
    name, _, version = failure.requirement.partition("==")
    if not version or "@" in name:
        return {}
    releases = list_allowed_releases(name, inputs, index, SpecifierSet(f">{version}"))
    if not releases:
        return {}
    release = releases[-1] if skip_to_newest else releases[0]
    return {} if inputs.preferences.get(name) == str(release.version) else {name: release}


def _resolve_conflict(failure: NoSolution, inputs: ResolverInput, index: ReleaseIndex) -> DatedSolution:
    """Find the first day on which the packages of a conflict fit together.

    Today is tried first, which shows in a run or two whether any day would do.
    """
    blamed: set[str] = set()
    while True:
        newly_blamed = find_blamed_names(failure.explanation) - blamed
        if not _list_later_days(newly_blamed, inputs, index):
            raise failure
        blamed |= newly_blamed
        inputs = _prefer_own_days(newly_blamed, inputs, index)
        days = _list_later_days(blamed, inputs, index)
        try:
            solution = resolve_avoiding_compilers(
                with_later_days(inputs, dict.fromkeys(blamed, days[-1])), index
            )
            break
        except NoSolution as next_failure:
            failure = next_failure
        except BuildFailed:
            raise failure from None

    def is_solvable(day: date) -> bool:
        nonlocal solution
        try:
            solution = resolve_avoiding_compilers(with_later_days(inputs, dict.fromkeys(blamed, day)), index)
        except (NoSolution, BuildFailed):
            return False
        return True

    bisect_left(days, True, hi=len(days) - 1, key=is_solvable)  # its last success is on the earliest day
    return solution


def _list_later_days(names: Collection[str], inputs: ResolverInput, index: ReleaseIndex) -> list[date]:
    """Return each day on which one of these packages got a release that the resolver cannot see yet."""
    dated_names = [name for name in names if name not in inputs.undated]
    index.fetch(dated_names)
    days = set()
    for name in dated_names:
        last_day = last_day_of(name, inputs)
        days |= {one.ready for one in list_allowed_releases(name, inputs, index) if one.ready > last_day}
    return sorted(days)


def _prefer_own_days(names: Collection[str], inputs: ResolverInput, index: ReleaseIndex) -> ResolverInput:
    """Prefer the versions that these packages would have had, so that only those that must will move."""
    versions = {}
    for name in set(names) - inputs.preferences.keys() - set(inputs.undated):
        release = choose_release(list_allowed_releases(name, inputs, index), last_day_of(name, inputs))
        if release:
            versions[name] = str(release.version)
    return replace(inputs, preferences={**inputs.preferences, **versions})
