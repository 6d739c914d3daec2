"""This module steers the resolver away from releases that the user would have to compile.

uv takes the newest release that has a wheel or a source archive. Where that release has no wheel for the
target, or fails to build, this module adds a constraint and runs uv again.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from tfenv.lock.model import DIRECT, Package
from tfenv.lock.solving.source_metadata import known_source_packages
from tfenv.lock.solving.uv_errors import BuildFailed, NoSolution
from tfenv.lock.solving.uv_resolver import ResolverInput, run_resolver
from tfenv.lock.wheel_tags import oldest_os_version, wheel_rank
from tfenv.network.settings import NetworkSettings
from tfenv.network.uv import default_index
from tfenv.target import Target


class _Solution(NamedTuple):
    """The resolver's answer, and the inputs that gave it, with every constraint that has been added."""

    inputs: ResolverInput
    packages: dict[str, Package]


class _WheelReleases(NamedTuple):
    """The releases of a package that have wheels, by whether one of those installs on the target."""

    fitting: set[Version]
    unfitting: set[Version]


def resolve_preferring_wheels(inputs: ResolverInput, settings: NetworkSettings) -> dict[str, Package]:
    """Resolve, and replace each release that has wheels only for other targets, where another fits."""
    target = inputs.target
    solution = resolve_around_failed_builds(inputs, settings)
    tried: set[str] = set()
    while True:
        untried = [package for package in solution.packages.values() if package.name not in tried]
        lacking = [package for package in untried if lacks_wheel(package, target)]
        if not lacking:
            break
        tried.update(package.name for package in lacking)
        constraints = [_constraint_to_fitting_wheels(package, target, settings) for package in lacking]
        solution = _add_constraints(solution, [line for line in constraints if line], settings)
    for package in solution.packages.values():
        _check_wheel_installs(package, target)
    return solution.packages


def is_from_index(package: Package) -> bool:
    """Tell whether an index gave this package, and not git or an address that the user named."""
    return package.kind != "git" and package.index != DIRECT


def lacks_wheel(package: Package, target: Target) -> bool:
    """Tell whether a package from an index has no wheel for the target, and another release might."""
    if not is_from_index(package) or (package.name, package.version) in known_source_packages():
        return False
    return wheel_rank(package.filename, target) is None


def _check_wheel_installs(package: Package, target: Target) -> None:
    if package.kind == "wheel" and wheel_rank(package.filename, target) is None:
        raise NoSolution(
            target,
            f"{package.name}=={package.version} has no wheel for {target.platform} that runs on a system as "
            f"old as version {oldest_os_version(target)}. The nearest is {package.filename}.",
        )


def _constraint_to_fitting_wheels(package: Package, target: Target, settings: NetworkSettings) -> str | None:
    """Return a constraint that rules out the releases whose wheels are all for other targets.

    Return None if the chosen release has no wheel at all, since it is then nearly always plain Python.
    """
    releases = _list_wheel_releases(package.name, package.index, target, settings)
    has_wheels = Version(package.version) in releases.fitting | releases.unfitting
    fitting = [version for version in releases.fitting if not version.is_prerelease]
    if not has_wheels or not fitting:
        return None
    oldest, newest = min(fitting), max(fitting)
    clauses = [f">={oldest.public}", f"<={newest.public}"]
    clauses += [f"!={version}" for version in sorted(releases.unfitting) if version < newest]
    return package.name + ",".join(clauses)


def _add_constraints(solution: _Solution, constraints: Sequence[str], settings: NetworkSettings) -> _Solution:
    """Add as many of the constraints as can hold. Trying them all at once usually saves runs."""
    if len(constraints) > 1:
        with_all = _try_constraints(solution, constraints, settings)
        if with_all:
            return with_all
    for constraint in constraints:
        solution = _try_constraints(solution, [constraint], settings) or solution
    return solution


def _try_constraints(
    solution: _Solution, constraints: Sequence[str], settings: NetworkSettings
) -> _Solution | None:
    inputs = replace(solution.inputs, constraints=(*solution.inputs.constraints, *constraints))
    try:
        return resolve_around_failed_builds(inputs, settings)
    except (NoSolution, BuildFailed):
        return None


def resolve_around_failed_builds(inputs: ResolverInput, settings: NetworkSettings) -> _Solution:
    """Resolve, and take a wheel of another release in place of each source package that does not build."""
    first_build_failure: BuildFailed | None = None
    while True:
        try:
            return _Solution(inputs, run_resolver(inputs, settings))
        except NoSolution as failure:
            # If no wheel will do either, the failed build is what the user can act on.
            raise first_build_failure or failure from None
        except BuildFailed as failure:
            name, _, version = failure.requirement.partition("==")
            is_from_index = bool(version) and "@" not in name
            if not is_from_index or name in inputs.wheels_only:
                raise
            first_build_failure = first_build_failure or failure
            inputs = _require_wheel(inputs, name, version, settings)


def _require_wheel(
    inputs: ResolverInput, name: str, failed_version: str, settings: NetworkSettings
) -> ResolverInput:
    """Rule out a package's source archives. Under a date limit, also allow the next release with a wheel."""
    inputs = replace(inputs, wheels_only=(*inputs.wheels_only, name))
    if not inputs.last_day:
        return inputs
    releases = _list_wheel_releases(name, settings.index, inputs.target, settings)
    later = [version for version in releases.fitting if version > Version(failed_version)]
    if not later:
        return inputs
    up_to_next_wheel = f"{name}<={min(later).public}"
    return replace(
        inputs, constraints=(*inputs.constraints, up_to_next_wheel), undated=(*inputs.undated, name)
    )


def _list_wheel_releases(name: str, index: str, target: Target, settings: NetworkSettings) -> _WheelReleases:
    from tfenv.network.index_pages import list_file_urls  # requests is slow to import

    with settings.open_session(retries=3) as session:
        filenames = list_file_urls(session, index or default_index(), name)
    with_wheels = set()
    fitting = set()
    for filename in filenames:
        try:
            _name, version, _build, _tags = parse_wheel_filename(filename)
        except InvalidWheelFilename:
            continue
        with_wheels.add(version)
        if wheel_rank(filename, target) is not None:
            fitting.add(version)
    return _WheelReleases(fitting, unfitting=with_wheels - fitting)
