"""This module reads and changes the dates of the resolver's input."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from tfenv.lock.model import Package
from tfenv.lock.solving.by_date.releases import Release, ReleaseIndex
from tfenv.lock.solving.by_date.requirements import find_allowed_versions
from tfenv.lock.solving.uv_resolver import ResolverInput


class DatedSolution(NamedTuple):
    """The resolver's answer, and the inputs that gave it, with every later day that has been allowed."""

    inputs: ResolverInput
    packages: dict[str, Package]


def last_day_of(name: str, inputs: ResolverInput) -> date:
    if name in inputs.undated or inputs.last_day is None:
        return date.max
    return inputs.later_days.get(name, inputs.last_day)


def with_releases(inputs: ResolverInput, releases: Mapping[str, Release]) -> ResolverInput:
    """Prefer these releases, and let the resolver see each even if it came after the last day."""
    versions = {name: str(release.version) for name, release in releases.items()}
    inputs = replace(inputs, preferences={**inputs.preferences, **versions})
    return with_later_days(inputs, {name: release.ready for name, release in releases.items()})


def with_later_days(inputs: ResolverInput, days: Mapping[str, date]) -> ResolverInput:
    """Move the last day of these packages forward. It never moves back."""
    later = {name: day for name, day in days.items() if day > last_day_of(name, inputs)}
    return replace(inputs, later_days={**inputs.later_days, **later})


def list_allowed_releases(
    name: str, inputs: ResolverInput, index: ReleaseIndex, needed: SpecifierSet | None = None
) -> list[Release]:
    """Return the releases of a package that the requirements, the constraints and `needed` all allow."""
    allowed = find_allowed_versions((*inputs.requirements, *inputs.constraints), inputs.target)
    specifier = allowed.get(name, SpecifierSet()) & (needed or SpecifierSet())
    return index.list_releases(name, inputs.target, specifier)
