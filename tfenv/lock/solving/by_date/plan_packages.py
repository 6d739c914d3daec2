"""This module applies a plan's preferred date: it decides which packages follow it, and which do not."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from tfenv.lock.model import Package, versions_by_name
from tfenv.lock.solving.by_date.inputs import DatedSolution, with_later_days
from tfenv.lock.solving.by_date.recipe import load_date_recipe
from tfenv.lock.solving.by_date.releases import ReleaseIndex
from tfenv.lock.solving.by_date.resolve import resolve_by_date
from tfenv.lock.solving.prefer_wheels import is_from_index, lacks_wheel, resolve_preferring_wheels
from tfenv.lock.solving.uv_errors import BuildFailed, NoSolution
from tfenv.lock.solving.uv_resolver import ResolverInput
from tfenv.plan.model import Plan
from tfenv.util.requirement_lines import parse_requirement_name, split_requirement


def without_shared_packages(era_versions: Mapping[str, str], plan: Plan) -> dict[str, str]:
    """Leave out of TensorFlow's era the packages that the user's code shares, if the date is earlier."""
    is_earlier = plan.prefer_date is not None and plan.era is not None and plan.prefer_date < plan.era
    shared = load_date_recipe().shared if is_earlier else ()
    return {name: version for name, version in era_versions.items() if name not in shared}


def list_editor_lines(plan: Plan) -> list[str]:
    """Return the lines that serve today's editors. One with an exact pin is the project's own."""
    recipe = load_date_recipe()
    lines = []
    for line in plan.packages:
        parts = split_requirement(line)
        if parts.name in recipe.editors and not parts.versions.startswith("=="):
            lines.append(line)
    if lines:
        lines += [line for line in plan.packages if line in recipe.editor_limits]
    return lines


def find_dated_solution(
    plan: Plan, inputs: ResolverInput, index: ReleaseIndex, *, locked: Collection[str]
) -> DatedSolution:
    """Resolve at the plan's date. The preferences of `inputs` are from the era, unless they are `locked`."""
    stack_names = map(parse_requirement_name, plan.requirements)
    undated = dict.fromkeys((*inputs.undated, *plan.always_current, *stack_names))
    inputs = replace(inputs, last_day=plan.prefer_date, undated=tuple(undated))
    if plan.era:
        inputs = with_later_days(inputs, dict.fromkeys(inputs.preferences.keys() - set(locked), plan.era))
    return resolve_by_date(inputs, index, locked=locked)


def resolve_at_preferred_date(
    plan: Plan, inputs: ResolverInput, index: ReleaseIndex, *, locked: Collection[str]
) -> dict[str, Package]:
    """Return all the packages but the editors'. Raise NoSolution or BuildFailed if no date helps."""
    editor_lines = list_editor_lines(plan)
    requirements = tuple(line for line in inputs.requirements if line not in editor_lines)
    inputs = replace(inputs, requirements=requirements)
    dated = find_dated_solution(plan, inputs, index, locked=locked)

    # The packages that stay current may have been held back by their dependencies. This last run frees them.
    current = {*inputs.undated, *plan.always_current}
    preferences = dict(inputs.preferences)
    pins = []
    for name, package in dated.packages.items():
        if name in current or not is_from_index(package):
            continue
        preferences[name] = package.version
        if not lacks_wheel(package, inputs.target):  # any other may yet find a wheel that fits
            pins.append(f"{name}=={package.version}")
    inputs = replace(inputs, constraints=(*inputs.constraints, *pins), preferences=preferences)
    return resolve_preferring_wheels(inputs, index.settings)


def add_editor_packages(
    plan: Plan, inputs: ResolverInput, packages: dict[str, Package], index: ReleaseIndex
) -> dict[str, Package]:
    """Add the editors' packages at their newest. The project's own move only as far as those need."""
    editor_lines = list_editor_lines(plan)
    if not editor_lines:
        return packages
    before = versions_by_name(filter(is_from_index, packages.values()))
    # uv settles names in the order that it meets them, so these must come before the versions in their way.
    requirements = tuple(dict.fromkeys((*editor_lines, *inputs.requirements)))
    inputs = replace(inputs, requirements=requirements, preferences={**inputs.preferences, **before})
    with_editors = resolve_preferring_wheels(inputs, index.settings)

    after = versions_by_name(filter(is_from_index, with_editors.values()))
    settled = {name: version for name, version in after.items() if before.get(name, version) == version}
    if settled == after:
        return with_editors
    # The rest went to today's newest. Hold everything else, and choose them again by the date.
    pins = [f"{name}=={version}" for name, version in settled.items()]
    inputs = replace(inputs, constraints=(*inputs.constraints, *pins), preferences=settled)
    try:
        return find_dated_solution(plan, inputs, index, locked=settled).packages
    except (NoSolution, BuildFailed):
        return with_editors
