"""Choosing a plan's Python packages: the date rule, earlier pins, and wheels before source packages."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.lock.model import DIRECT, Package
from tfenv.lock.resolver import (
    NO_UPLOAD_TIMES,
    BuildFailed,
    NoSolution,
    Problem,
    known_source_packages,
    resolve,
)
from tfenv.lock.wheel_tags import min_os, wheel_rank
from tfenv.network.settings import Sources
from tfenv.network.uv import default_index
from tfenv.plan.model import Plan
from tfenv.progress import Progress
from tfenv.target import Target
from tfenv.util.requirement_lines import line_name

# These all unpack to `tensorflow/`, so an environment can hold only one.
TWINS = ("tensorflow", "tensorflow-cpu", "tensorflow-gpu")
# Never dated: old ones cannot build a source package on the Python that tfenv runs on.
_TOOLS = ("pip", "setuptools", "wheel")


@dataclass(frozen=True)
class Earlier:
    """What an earlier lock has settled."""

    versions: Mapping[str, str] = field(default_factory=dict)
    same_stack: bool = False  # for this very TensorFlow, Python and platform
    upgrading: Collection[str] = ()


def resolve_wheels(
    plan: Plan,
    sources: Sources,
    progress: Progress,
    *,
    as_of: date | None = None,
    earlier: Earlier | None = None,
) -> dict[str, Package]:
    """By name. Raises NoSolution where the requirements conflict."""
    target, earlier = plan.target, earlier or Earlier()
    stack_names = set(map(line_name, plan.requirements))
    twins = [name for name in TWINS if name not in stack_names]
    nvidia = (name for name in plan.always_current if name in stack_names)
    whole = Problem(
        target,
        tuple(map(_checked_line, (*plan.packages, *plan.requirements))),
        # A package that asks for a twin is judged against our version, and then gets ours.
        constraints=(*plan.caps, *(f"{name}=={target.tensorflow}" for name in twins)),
        day=as_of,
        undated=(*_TOOLS, *nvidia),
        wheels_only=(target.distribution,),
        # On Apple silicon, the older releases have no twin to judge it by.
        excluded=tuple(twins) if target.platform == "osx-arm64" else (),
    )
    preferences = dict(earlier.versions)
    if plan.era and not earlier.same_stack and not (as_of and as_of <= plan.era):
        dated = replace(
            whole,
            requirements=plan.requirements,
            preferences=preferences,
            day=plan.era,
            undated=(*_TOOLS, *plan.always_current),
        )
        free = {*map(line_name, plan.packages), *plan.always_current}
        of_the_era = _versions_of_the_era(dated, sources, progress)
        preferences = preferences | {
            name: version for name, version in of_the_era.items() if name not in free
        }
    kept = {name: version for name, version in preferences.items() if name not in earlier.upgrading}
    whole = replace(whole, preferences=kept)
    found = _preferring_wheels(whole, sources)
    if moving := sorted(found.keys() & set(earlier.upgrading)):
        # uv settles names in the order that it meets them, so these must come before the pins in their way.
        found = _preferring_wheels(replace(whole, requirements=(*moving, *whole.requirements)), sources)
    return {name: package for name, package in found.items() if name not in twins}


def _checked_line(line: str) -> str:
    if line.lstrip().startswith("-") or not line.isprintable():
        raise BadRequest(f"{line!r} is not a package", hint="Write one package, such as 'pandas<2'.")
    return line


def _versions_of_the_era(problem: Problem, sources: Sources, progress: Progress) -> dict[str, str]:
    try:
        return {name: package.version for name, package in _preferring_wheels(problem, sources).items()}
    except NoSolution as failure:
        progress.detail(failure.explanation)
        undated = NO_UPLOAD_TIMES in failure.explanation
        why = NO_UPLOAD_TIMES if undated else f"The index cannot supply the versions of {problem.day}."
        progress.note(f"{why} Only the known caps hold TensorFlow's dependencies back.")
        return {}


def _preferring_wheels(problem: Problem, sources: Sources) -> dict[str, Package]:
    """Where a release has compiled wheels for others and none for this target, take one that has."""
    problem, found = _past_failed_builds(problem, sources)
    tried: set[str] = set()
    while lacking := [
        one for one in found.values() if one.name not in tried and _lacks_wheel(one, problem.target)
    ]:
        tried.update(package.name for package in lacking)
        bars = [bar for package in lacking if (bar := _releases_to_avoid(package, problem.target, sources))]
        # All at once is one run; one at a time saves those that can be saved.
        for group in [bars, *([bar] for bar in bars)] if len(bars) > 1 else [[bar] for bar in bars]:
            with suppress(NoSolution, BuildFailed):
                problem, found = _past_failed_builds(
                    replace(problem, constraints=(*problem.constraints, *group)), sources
                )
                if group is bars:
                    break
    for package in found.values():
        if package.kind == "wheel" and wheel_rank(package.filename, problem.target) is None:
            target = problem.target
            raise NoSolution(
                target,
                f"{package.name}=={package.version} has no wheel for {target.platform} as old as "
                f"{min_os(target)}; the nearest is {package.filename}.",
            )
    return found


def _lacks_wheel(package: Package, target: Target) -> bool:
    if (package.name, package.version) in known_source_packages():
        return False
    return package.kind != "git" and package.index != DIRECT and wheel_rank(package.filename, target) is None


def _releases_to_avoid(package: Package, target: Target, sources: Sources) -> str:
    """A constraint; or nothing, since a release that has no wheel at all is nearly always plain Python."""
    fits = _releases_with_wheels(package.name, package.index, target, sources)
    fitting = [version for version in fits if fits[version] and not version.is_prerelease]
    if Version(package.version) not in fits or not fitting:
        return ""
    others = (f"!={version}" for version in fits if not fits[version] and version < max(fitting))
    return f"{package.name}>={min(fitting).public},<={max(fitting).public}" + "".join(
        f",{bar}" for bar in others
    )


def _releases_with_wheels(name: str, index: str, target: Target, sources: Sources) -> dict[Version, bool]:
    """And for each, whether one of them installs on the target."""
    from tfenv.network.index_pages import listed_files

    with sources.session(retries=3) as session:
        files = listed_files(session, index or default_index(), name)
    fits: dict[Version, bool] = {}
    for filename in files:
        with suppress(InvalidWheelFilename):
            version = parse_wheel_filename(filename)[1]
            fits[version] = fits.get(version, False) or wheel_rank(filename, target) is not None
    return fits


def _past_failed_builds(problem: Problem, sources: Sources) -> tuple[Problem, dict[str, Package]]:
    """A source package that will not build is done without, where a wheel of another release fits."""
    first_failure: BuildFailed | None = None
    while True:
        try:
            return problem, resolve(problem, sources)
        except NoSolution as failure:
            raise first_failure or failure from None
        except BuildFailed as failure:
            name, pinned, version = failure.requirement.partition("==")
            if "@" in name or not pinned or name in problem.wheels_only:
                raise
            first_failure = first_failure or failure
            problem = _with_a_wheel_of(name, version, problem, sources)


def _with_a_wheel_of(name: str, failed: str, problem: Problem, sources: Sources) -> Problem:
    """The first wheel after a release of the day is nearer to it than any other."""
    problem = replace(problem, wheels_only=(*problem.wheels_only, name))
    if not problem.day:
        return problem
    fits = _releases_with_wheels(name, sources.index, problem.target, sources)
    later = [version for version in fits if fits[version] and version > Version(failed)]
    if not later:
        return problem
    nearest = f"{name}<={min(later).public}"
    return replace(problem, constraints=(*problem.constraints, nearest), undated=(*problem.undated, name))
