"""This module resolves in steps: what existed on the preferred day first, and then what came later.

Each step prefers the versions of the steps before it. So a package that is later than the day brings
dependencies of its own time, and moves the other packages only where they do not fit it.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta

from tfenv.lock.model import versions_by_name
from tfenv.lock.solving.by_date.inputs import (
    DatedSolution,
    last_day_of,
    list_allowed_releases,
    with_later_days,
    with_releases,
)
from tfenv.lock.solving.by_date.later_days import resolve_allowing_later_days
from tfenv.lock.solving.by_date.recipe import load_date_recipe
from tfenv.lock.solving.by_date.releases import Release, ReleaseIndex, choose_release
from tfenv.lock.solving.by_date.requirements import find_allowed_versions
from tfenv.lock.solving.uv_resolver import ResolverInput
from tfenv.util.requirement_lines import parse_requirement_name

# Later packages that came out this close together share one step, which saves runs of the resolver.
_ONE_STEP = timedelta(days=180)


def resolve_by_date(
    inputs: ResolverInput, index: ReleaseIndex, *, locked: Collection[str] = ()
) -> DatedSolution:
    """Resolve with `inputs.last_day` as a preference. Raise NoSolution or BuildFailed if no date helps.

    The `locked` names keep their preferred version from any time, if it still fits.
    """
    kept = {name: inputs.preferences[name] for name in locked if name not in inputs.undated}
    while True:
        solution = _resolve_in_steps(inputs, index, _select_allowed(kept, inputs))
        packages = solution.packages
        moved = {name for name in kept if name in packages and packages[name].version != kept[name]}
        if not moved.intersection(solution.inputs.undated):
            return solution
        # With no date to hold them, these went to today's newest.
        kept = {name: version for name, version in kept.items() if name not in moved}


def _select_allowed(versions: Mapping[str, str], inputs: ResolverInput) -> list[str]:
    """Return the names whose version no requirement rules out."""
    allowed = find_allowed_versions((*inputs.requirements, *inputs.constraints), inputs.target)
    return [
        name
        for name, version in versions.items()
        if name not in allowed or allowed[name].contains(version, prereleases=True)
    ]


def _resolve_in_steps(inputs: ResolverInput, index: ReleaseIndex, kept: Sequence[str]) -> DatedSolution:
    day = inputs.last_day
    assert day is not None
    excluded = inputs.excluded
    inputs = replace(inputs, undated=(*inputs.undated, *kept))
    listed = find_allowed_versions(inputs.requirements, inputs.target).keys()
    # A shared package may have no wheel yet, and uv would take minutes to build it only to learn its needs.
    shared = set(load_date_recipe().shared) - inputs.preferences.keys()
    releases = _choose_releases(listed | shared, day, inputs, index)
    inputs = with_releases(inputs, releases)

    late_days = {
        name: releases[name].ready for name in listed & releases.keys() if releases[name].ready > day
    }
    late_lines = [line for line in inputs.requirements if parse_requirement_name(line) in late_days]
    on_time_lines = tuple(line for line in inputs.requirements if line not in late_lines)
    solution = resolve_allowing_later_days(replace(inputs, requirements=on_time_lines), index)

    for step in _group_by_time(late_days):
        lines = [line for line in late_lines if parse_requirement_name(line) in step]
        inputs = _move_on_to(max(step.values()), solution)
        inputs = replace(inputs, requirements=(*lines, *inputs.requirements))
        inputs = with_releases(inputs, {name: releases[name] for name in step})
        solution = resolve_allowing_later_days(inputs, index)
    return _add_postponed(solution, excluded, index)


def _choose_releases(
    names: Collection[str], day: date, inputs: ResolverInput, index: ReleaseIndex
) -> dict[str, Release]:
    """Return the release that suits the day, for each of these names that the date applies to."""
    from_elsewhere = {*inputs.undated, *inputs.excluded, *(stand_in.name for stand_in in inputs.stand_ins)}
    dated_names = sorted(set(names) - from_elsewhere)
    index.fetch(dated_names)
    releases = {name: choose_release(list_allowed_releases(name, inputs, index), day) for name in dated_names}
    return {name: release for name, release in releases.items() if release}


def _group_by_time(days: Mapping[str, date]) -> list[dict[str, date]]:
    groups: list[dict[str, date]] = []
    for name in sorted(days, key=days.__getitem__):
        if not groups or days[name] - min(groups[-1].values()) > _ONE_STEP:
            groups.append({})
        groups[-1][name] = days[name]
    return groups


def _move_on_to(day: date, solution: DatedSolution) -> ResolverInput:
    """Return the inputs for a later step, which prefer everything that has been chosen so far."""
    old = solution.inputs
    preferences = {**old.preferences, **versions_by_name(solution.packages.values())}
    inputs = replace(old, preferences=preferences, last_day=max(day, old.last_day or day), later_days={})
    return with_later_days(inputs, old.later_days)


def _add_postponed(solution: DatedSolution, excluded: tuple[str, ...], index: ReleaseIndex) -> DatedSolution:
    """Add the packages that were left out until their first wheel. Only the `excluded` ones stay out."""
    while postponed := set(solution.inputs.excluded) - set(excluded):
        days = [last_day_of(name, solution.inputs) for name in postponed]
        inputs = _move_on_to(max(days), solution)
        solution = resolve_allowing_later_days(replace(inputs, excluded=excluded), index)
    return solution
