"""This module resolves a plan's Python packages, and decides which versions the resolver should prefer.

TensorFlow's dependencies prefer their versions from the time of its release, the plan's era. The user's own
packages get their newest versions. Whatever an earlier lock of the same stack chose stays. With a newer
TensorFlow, the era can raise such a version, but does not lower it. With a preferred date, `by_date/` chooses
the user's packages instead.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from tfenv.errors import BadRequest
from tfenv.lock.cuda_contents import JAXLIB_LINES, lacks_jaxlib
from tfenv.lock.model import Package, is_newer_version, versions_by_name
from tfenv.lock.solving.by_date.plan_packages import (
    add_editor_packages,
    resolve_at_preferred_date,
    without_shared_packages,
)
from tfenv.lock.solving.by_date.releases import ReleaseIndex
from tfenv.lock.solving.earlier_pins import EarlierPins
from tfenv.lock.solving.prefer_wheels import is_from_index, resolve_preferring_wheels
from tfenv.lock.solving.stand_ins import StandIn
from tfenv.lock.solving.uv_errors import NO_UPLOAD_TIMES, BuildFailed, NoSolution
from tfenv.lock.solving.uv_resolver import ResolverInput, run_resolver
from tfenv.matrix.distributions import interchangeable_names
from tfenv.network.settings import NetworkSettings
from tfenv.plan.model import Plan
from tfenv.progress import Progress
from tfenv.util.markers import marker_holds
from tfenv.util.requirement_lines import parse_requirement_name

# No date holds these back: old ones cannot install today's wheels, or build on a newer Python.
_BUILD_TOOLS = ("pip", "setuptools", "wheel")


def resolve_python_packages(
    plan: Plan,
    settings: NetworkSettings,
    progress: Progress,
    *,
    as_of: date | None = None,
    earlier: EarlierPins | None = None,
    stand_ins: Sequence[StandIn] = (),
    index: ReleaseIndex | None = None,
) -> dict[str, Package]:
    """Return the plan's Python packages by name. Raise NoSolution if the requirements conflict."""
    earlier = earlier or EarlierPins()
    inputs = replace(make_resolver_input(plan, as_of), preferences=earlier.versions)

    preferences = dict(earlier.versions)
    if _needs_era_versions(plan, as_of, earlier):
        era_versions = find_era_versions(plan, inputs, settings, progress)
        for name, version in without_shared_packages(era_versions, plan).items():
            is_downgrade = name in preferences and is_newer_version(preferences[name], version)
            if not (is_downgrade and earlier.are_lowest):
                preferences[name] = version
    inputs = replace(inputs, preferences=preferences, stand_ins=tuple(stand_ins))

    if plan.prefer_date:
        packages = _resolve_with_date(plan, inputs, earlier, index or ReleaseIndex(settings), progress)
    else:
        packages = _resolve_and_upgrade(inputs, earlier.upgrading, settings)
    other_tensorflows = _other_tensorflow_names(plan)
    return {name: package for name, package in packages.items() if name not in other_tensorflows}


def _resolve_and_upgrade(
    inputs: ResolverInput, upgrading: Collection[str], settings: NetworkSettings
) -> dict[str, Package]:
    preferences = {name: version for name, version in inputs.preferences.items() if name not in upgrading}
    inputs = replace(inputs, preferences=preferences)
    packages = resolve_preferring_wheels(inputs, settings)
    upgraded = sorted(packages.keys() & set(upgrading))
    if upgraded:
        # uv settles names in the order that it meets them, so these must come before the pins in their way.
        inputs = replace(inputs, requirements=(*upgraded, *inputs.requirements))
        packages = resolve_preferring_wheels(inputs, settings)
    return packages


def _resolve_with_date(
    plan: Plan, inputs: ResolverInput, earlier: EarlierPins, index: ReleaseIndex, progress: Progress
) -> dict[str, Package]:
    """Resolve at the preferred date. Then add the editors' packages, and move those that are upgraded."""
    settings = index.settings
    try:
        packages = resolve_at_preferred_date(plan, inputs, index, locked=earlier.versions)
    except (NoSolution, BuildFailed) as failure:
        progress.detail(failure.context)
        # A date is only a preference. If the request is at fault, this fails too, and in plainer words.
        packages = _resolve_and_upgrade(inputs, earlier.upgrading, settings)
        has_no_times = NO_UPLOAD_TIMES in failure.context
        reason = NO_UPLOAD_TIMES if has_no_times else "The older versions could not be installed together."
        progress.note(
            f"{reason} So your packages get their newest versions, not those of {plan.prefer_date}."
        )
        return packages

    packages = add_editor_packages(plan, inputs, packages, index)
    if not earlier.upgrading:
        return packages
    inputs = replace(inputs, preferences=versions_by_name(filter(is_from_index, packages.values())))
    return _resolve_and_upgrade(inputs, earlier.upgrading, settings)


def find_needed_names(
    plan: Plan,
    lines: Sequence[str],
    solution: Mapping[str, Package],
    settings: NetworkSettings,
    stand_ins: Sequence[StandIn],
) -> set[str]:
    """Return the names in a plan's solution that TensorFlow and just these requirements need."""
    inputs = make_resolver_input(replace(plan, packages=tuple(map(_without_versions, lines))), as_of=None)
    pins = [f"{name}=={package.version}" for name, package in solution.items() if is_from_index(package)]
    # A line that is not among these may say where one of their packages comes from.
    addresses = _find_addresses([line for line in plan.packages if line not in lines], plan)
    inputs = replace(
        inputs, constraints=(*inputs.constraints, *pins), stand_ins=tuple(stand_ins), addresses=addresses
    )
    names = set(run_resolver(inputs, settings))
    if lacks_jaxlib(names, plan.target, lines) and "jaxlib" in solution:
        return find_needed_names(plan, [*lines, *JAXLIB_LINES], solution, settings, stand_ins)
    return names


def _find_addresses(lines: Sequence[str], plan: Plan) -> dict[str, str]:
    """Return, by name, the address in each line that has one and holds on the plan's platform."""
    target = plan.target
    addresses = {}
    for requirement in filter(None, map(_parse, lines)):
        if requirement.url and marker_holds(str(requirement.marker or ""), target.platform, target.python):
            addresses[parse_requirement_name(requirement.name)] = requirement.url
    return addresses


def _without_versions(line: str) -> str:
    requirement = _parse(line)
    if requirement is None or requirement.url:
        return line
    requirement.specifier = SpecifierSet()
    return str(requirement)


def _parse(line: str) -> Requirement | None:
    try:
        return Requirement(line)
    except InvalidRequirement:  # an address with no name before it
        return None


def make_resolver_input(plan: Plan, as_of: date | None) -> ResolverInput:
    """Return what the resolver is given for a plan, with no version preferred yet."""
    target = plan.target
    requirements = (*plan.packages, *plan.requirements)
    for line in requirements:
        if line.lstrip().startswith("-") or not line.isprintable():  # uv would read it as an option
            raise BadRequest(f"{line!r} is not a package", hint="Write one package, such as `pandas<2`.")
    # A package that requires TensorFlow under another name is judged against the planned version.
    other_tensorflows = _other_tensorflow_names(plan)
    same_version = [f"{name}=={target.tensorflow}" for name in other_tensorflows]
    # On Apple silicon, older releases do not exist under those names, so there is nothing to judge it by.
    excluded = other_tensorflows if target.platform == "osx-arm64" else ()
    stack_names = set(map(parse_requirement_name, plan.requirements))
    current_in_stack = [name for name in plan.always_current if name in stack_names]
    return ResolverInput(
        target,
        requirements,
        constraints=(*plan.caps, *same_version),
        last_day=as_of,
        undated=(*_BUILD_TOOLS, *current_in_stack),
        wheels_only=(target.distribution,),
        excluded=excluded,
    )


def _other_tensorflow_names(plan: Plan) -> tuple[str, ...]:
    """Return the names, such as `tensorflow-gpu`, whose files would overwrite the planned TensorFlow's."""
    planned = set(map(parse_requirement_name, plan.requirements))
    return tuple(name for name in interchangeable_names() if name not in planned)


def _needs_era_versions(plan: Plan, as_of: date | None, earlier: EarlierPins) -> bool:
    if plan.era is None or earlier.same_stack:
        return False
    return as_of is None or as_of > plan.era


def find_era_versions(
    plan: Plan, inputs: ResolverInput, settings: NetworkSettings, progress: Progress
) -> dict[str, str]:
    """Resolve TensorFlow's own requirements as in its era, and return the versions to prefer."""
    inputs = replace(
        inputs,
        requirements=plan.requirements,
        last_day=plan.era,
        undated=(*_BUILD_TOOLS, *plan.always_current),
    )
    try:
        packages = resolve_preferring_wheels(inputs, settings)
    except NoSolution as failure:
        progress.detail(failure.explanation)
        if NO_UPLOAD_TIMES in failure.explanation:
            reason = NO_UPLOAD_TIMES
        else:
            reason = "The package index does not have the versions from the time of this TensorFlow."
        progress.note(f"{reason} So TensorFlow gets the newest dependencies that are not known to break it.")
        return {}
    wanted_newest = {*map(parse_requirement_name, plan.packages), *plan.always_current}
    return {name: package.version for name, package in packages.items() if name not in wanted_newest}
