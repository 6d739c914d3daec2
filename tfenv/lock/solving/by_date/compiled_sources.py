"""This module resolves once under a date limit, and steers away from releases that would need a compiler.

A package whose first wheel came after the last day is left out for now. A later step adds it, with the
dependencies of its own time.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from packaging.version import Version

from tfenv.lock.solving.by_date.inputs import DatedSolution, last_day_of, list_allowed_releases, with_releases
from tfenv.lock.solving.by_date.releases import Release, ReleaseIndex, choose_release
from tfenv.lock.solving.prefer_wheels import lacks_wheel, resolve_around_failed_builds
from tfenv.lock.solving.uv_resolver import ResolverInput


class _WheelsFound(Exception):
    """These releases have wheels, and can take the place of the sources that the resolver chose."""

    def __init__(self, releases: dict[str, Release]) -> None:
        super().__init__()
        self.releases = releases


def resolve_avoiding_compilers(inputs: ResolverInput, index: ReleaseIndex) -> DatedSolution:
    """Resolve, with the nearest wheel preferred to each source that must compile. It may not fit."""
    tried: set[str] = set()

    def look_for_wheels(sources: dict[str, str]) -> None:
        untried = {name: Version(version) for name, version in sources.items() if name not in tried}
        index.fetch(untried)
        found = {name: _find_wheel_near(name, version, inputs, index) for name, version in untried.items()}
        releases = {name: release for name, release in found.items() if release}
        if releases:
            raise _WheelsFound(releases)

    while True:
        try:
            # Looking before a build saves it. Learning what old SciPy needs would take minutes.
            watched = replace(inputs, before_build=lambda name, version: look_for_wheels({name: version}))
            solved_inputs, packages = resolve_around_failed_builds(watched, index.settings)
            sources = [package for package in packages.values() if lacks_wheel(package, inputs.target)]
            look_for_wheels({package.name: package.version for package in sources})
            return DatedSolution(replace(solved_inputs, before_build=None), packages)
        except _WheelsFound as wheels:
            tried.update(wheels.releases)
            late = [name for name, one in wheels.releases.items() if one.ready > last_day_of(name, inputs)]
            inputs = with_releases(replace(inputs, excluded=(*inputs.excluded, *late)), wheels.releases)


def _find_wheel_near(
    name: str, version: Version, inputs: ResolverInput, index: ReleaseIndex
) -> Release | None:
    """Return the release with a wheel that should take the place of this version, if one is left to try."""
    releases = list_allowed_releases(name, inputs, index)
    release = _choose_wheel(version, releases, inputs.last_day or date.max)
    if release is None:
        return None
    is_preferred = inputs.preferences.get(name) == str(release.version)
    has_been_tried = is_preferred and release.ready <= last_day_of(name, inputs)
    return None if has_been_tried else release


def _choose_wheel(version: Version, releases: Sequence[Release], day: date) -> Release | None:
    own = next((release for release in releases if release.version == version), None)
    if own and own.wheel_day:
        return own  # its wheel came later than its source
    if own and not own.needs_compiler:
        return None
    with_wheels = [release for release in releases if release.wheel_day]
    if own and own.published > day:  # something needs a version this late, so an older one would not fit
        with_wheels = [release for release in with_wheels if release.version > version] or with_wheels
    return choose_release(with_wheels, day)
