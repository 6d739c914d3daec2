"""This module notices when a package that the user asked for got a pre-release or a much older version.

A resolver takes any version that fits, however old, and that version rarely works.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import TfenvError
from tfenv.lock.model import Package
from tfenv.lock.solving.by_date.releases import Release, ReleaseIndex, allows_python
from tfenv.lock.solving.by_date.requirements import find_allowed_versions
from tfenv.lock.solving.conflicts import mentions
from tfenv.lock.solving.job import SolveJob
from tfenv.lock.solving.newer_system import on_any_system
from tfenv.lock.solving.prefer_wheels import is_from_index
from tfenv.lock.solving.uv_errors import BuildFailed, NoSolution
from tfenv.plan.hardware.system import describe_os
from tfenv.plan.model import Plan
from tfenv.platforms import PLATFORMS
from tfenv.target import Target
from tfenv.util.requirement_lines import parse_requirement_name
from tfenv.util.words import join_words

_MUCH_OLDER = timedelta(days=2 * 365)

_Resolver = Callable[[Plan], Mapping[str, Package]]


@dataclass(frozen=True)
class Fallback:
    """A package that got a worse version than the user would expect."""

    name: str
    version: str
    warning: str


def find_fallbacks(
    job: SolveJob, plan: Plan, packages: Mapping[str, Package], resolve: _Resolver
) -> Iterator[Fallback]:
    """Yield the fallbacks among the packages that were asked for. `resolve` tries a plan, to find a cause.

    A version that an earlier lock had is kept on purpose, so it is no fallback.
    """
    kept = {(package.name, package.version) for package in job.previous.kept_packages(plan.target.platform)}
    group_lines = [line for group in job.request.groups for line in group.packages]
    asked_names = dict.fromkeys(map(parse_requirement_name, (*job.request.packages, *group_lines)))
    last_day = job.request.as_of or job.request.prefer_date or date.max
    for name in asked_names:
        package = packages.get(name)
        if package is None or not is_from_index(package) or (name, package.version) in kept:
            continue
        expected = _find_expected_release(package, plan, last_day, job.index)
        if expected:
            difference = _describe_difference(package, expected, job.index)
            cause = _describe_cause(name, expected, plan, job.index, resolve)
            yield Fallback(name, package.version, f"{difference} {cause}")


def _find_expected_release(
    package: Package, plan: Plan, last_day: date, index: ReleaseIndex
) -> Release | None:
    """Return the release that the user would expect in place of this one, or None if this one is fine."""
    version = Version(package.version)
    allowed = _allowed_versions(package.name, plan)
    is_unasked_prerelease = version.is_prerelease and not allowed.prereleases
    # An old TensorFlow rightly gets the packages of its own time.
    day = min(last_day, plan.era or date.today())
    if not is_unasked_prerelease and package.uploaded and day - package.uploaded < _MUCH_OLDER:
        return None  # most packages end here, with no request to the index

    releases = [
        release
        for release in _list_releases_for_any_platform(package.name, allowed, plan.target, index)
        if release.published <= last_day
        and not release.version.is_prerelease
        and _supports_python(package.name, release, plan.target, index)
    ]
    if not releases:
        return None
    if is_unasked_prerelease:
        return releases[-1]
    published = _find_published(package, index)
    newer = [release for release in releases if release.version > version]
    if published and any(published + _MUCH_OLDER <= release.published <= day for release in newer):
        return releases[-1]
    return None


def _list_releases_for_any_platform(
    name: str, allowed: SpecifierSet, target: Target, index: ReleaseIndex
) -> list[Release]:
    """Return the releases that the target's Python can have somewhere, lowest version first."""
    targets = [replace(target, platform=platform, min_os=None) for platform in PLATFORMS]
    by_version: dict[Version, Release] = {}
    for each_target in (*targets, on_any_system(target), target):
        by_version |= {
            release.version: release for release in index.list_releases(name, each_target, allowed)
        }
    return [by_version[version] for version in sorted(by_version)]


def _allowed_versions(name: str, plan: Plan) -> SpecifierSet:
    """Return the versions that the user's lines and tfenv's own limits allow together."""
    lines = (*plan.packages, *plan.requirements, *plan.caps)
    return find_allowed_versions(lines, plan.target).get(name, SpecifierSet())


def _supports_python(name: str, release: Release, target: Target, index: ReleaseIndex) -> bool:
    for file in index.list_files(name):
        if file.requires_python and file.version == release.version:
            return allows_python(file.requires_python, target.python)
    return True


def _find_published(package: Package, index: ReleaseIndex) -> date | None:
    files = [file for file in index.list_files(package.name) if file.version == Version(package.version)]
    return min((file.uploaded for file in files if file.uploaded), default=None)


def _describe_difference(package: Package, expected: Release, index: ReleaseIndex) -> str:
    published = _find_published(package, index)
    kind = "a pre-release" if Version(package.version).is_prerelease else "an old release"
    if not published:
        return f"{package.name} gets {package.version}, {kind}, and not {expected.version}."
    return (
        f"{package.name} gets {package.version}, {kind} from {published.year}, "
        f"and not {expected.version} from {expected.published.year}."
    )


def _has_wheel_only_for_newer_system(
    name: str, version: Version, target: Target, index: ReleaseIndex
) -> bool:
    """Tell whether the target cannot have this release at all, and only because of its glibc or macOS."""

    def can_have(one_target: Target) -> bool:
        return any(release.version == version for release in index.list_releases(name, one_target))

    return not can_have(target) and can_have(on_any_system(target))


def _describe_cause(name: str, expected: Release, plan: Plan, index: ReleaseIndex, resolve: _Resolver) -> str:
    """Try the expected release, and return the likely cause with a next step."""
    target = plan.target
    line = f"{name}=={expected.version}"
    if target.min_os and _has_wheel_only_for_newer_system(name, expected.version, target, index):
        return (
            f"That release needs a newer system than {describe_os(target.platform, target.min_os)}. "
            f"Ask for `{line}` to see which."
        )
    if expected not in index.list_releases(name, target):
        return (
            f"That release is not published for Python {target.python} on {target.platform}. "
            "Check that this version does what you need, or leave the package out there."
        )
    if expected.needs_compiler:
        return (
            f"That release has no wheel for Python {target.python} on {target.platform}. "
            f"Choose another Python, or ask for `{line}` to build it from source."
        )
    try:
        resolve(replace(plan, packages=(line, *plan.packages)))
    except NoSolution as failure:
        names = dict.fromkeys(map(parse_requirement_name, plan.packages))
        others = [other for other in names if other != name and mentions(failure.explanation, other)]
        if others:
            return (
                f"That release probably does not fit together with {join_words(others)}. "
                f"Put them in separate environments, or ask for `{line}` to see the conflict."
            )
        return (
            f"That release probably does not fit TensorFlow {target.tensorflow} on Python {target.python}. "
            f"Choose another TensorFlow, or ask for `{line}` to see the conflict."
        )
    except BuildFailed as failure:
        return (
            f"That release needs a build of {failure.requirement}, which fails. Ask for `{line}` to see why."
        )
    except TfenvError:
        return f"Ask for `{line}` to get it, or to see what stops it."
    return f"That release fits only if other packages change their versions. Ask for `{line}` to get it."
