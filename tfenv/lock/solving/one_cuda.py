"""This module resolves Python packages so that they hold one CUDA generation, and a JAX that can run.

The planner sees only the packages that the user names. What those depend on first shows here, so this module
may plan again. A generation is a major version of CUDA, and a framework is PyTorch or JAX.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from tfenv.lock.cuda_contents import JAXLIB_LINES, group_by_cuda_generation, lacks_jaxlib
from tfenv.lock.model import Package
from tfenv.lock.solving.uv_errors import NoSolution
from tfenv.matrix.cuda_packages import cuda_generation
from tfenv.matrix.frameworks import FRAMEWORK_PLATFORM, FRAMEWORK_TITLES
from tfenv.plan.model import Plan
from tfenv.plan.packages.second_cuda import ONE_GENERATION
from tfenv.plan.replanning import replan_for_frameworks
from tfenv.progress import Progress
from tfenv.util.requirement_lines import parse_requirement_name

Resolver = Callable[[Plan], dict[str, Package]]  # returns packages by name, or raises NoSolution

_JAX_PLUGIN = re.compile(r"jax-(?P<extra>cuda\d+)-plugin")


class Resolution(NamedTuple):
    """Python packages by name, and the plan that they follow."""

    plan: Plan
    packages: dict[str, Package]


def resolve_with_one_cuda(plan: Plan, resolve: Resolver, progress: Progress) -> Resolution:
    """Resolve a plan. The result's plan may have another CUDA stack, which a framework can share."""
    if not plan.packages:
        return Resolution(plan, resolve(plan))
    plan, packages = _resolve_with_shared_stack(plan, resolve)
    extended_plan = plan
    if lacks_jaxlib(packages, plan.target, plan.packages):
        extended_plan = replace(plan, packages=(*plan.packages, *JAXLIB_LINES))
        note = "JAX cannot run without the jaxlib of its own version."
        packages = _resolve_with_notes(extended_plan, resolve, [note])
    return Resolution(plan, _keep_one_generation(extended_plan, packages, resolve, progress))


def _resolve_with_shared_stack(plan: Plan, resolve: Resolver) -> Resolution:
    """Resolve, and plan again if the packages bring other frameworks than the plan expects."""
    if not plan.target.cuda or plan.target.platform != FRAMEWORK_PLATFORM:
        return Resolution(plan, resolve(plan))
    # The cause may be a framework that needs another stack. Any other cause shows again below.
    with suppress(NoSolution):
        packages = resolve(plan)
        if _has_planned_frameworks(plan, packages):
            return Resolution(plan, packages)
    frameworks = _find_cuda_frameworks(resolve(_without_cuda_stack(plan)))
    if frameworks:
        plan = replan_for_frameworks(plan, frameworks)
    return Resolution(plan, _resolve_with_notes(plan, resolve, plan.framework_reasons))


def _has_planned_frameworks(plan: Plan, packages: Mapping[str, Package]) -> bool:
    planned = {build.name: str(build.version) for build in plan.frameworks}
    resolved = {name: packages[name].version for name in FRAMEWORK_TITLES if name in packages}
    return resolved == planned


def _without_cuda_stack(plan: Plan) -> Plan:
    """Drop the plan's CUDA, so that the resolver shows which frameworks the packages really want."""
    requirements = [line for line in plan.requirements if not cuda_generation(parse_requirement_name(line))]
    caps = [line for line in plan.caps if parse_requirement_name(line) != "torch"]
    return replace(plan, requirements=tuple(requirements), caps=tuple(caps))


def _find_cuda_frameworks(packages: Mapping[str, Package]) -> dict[str, str]:
    """Return the version of each framework that uses CUDA, under a name such as `torch` or `jax[cuda12]`."""
    frameworks = {}
    torch = packages.get("torch")
    if torch and "+" not in torch.version:  # a build such as 2.5.1+cpu brings no CUDA
        frameworks["torch"] = torch.version
    for name in packages:
        plugin = _JAX_PLUGIN.fullmatch(name)
        if plugin and "jax" in packages:
            frameworks[f"jax[{plugin['extra']}]"] = packages["jax"].version
    return frameworks


def _keep_one_generation(
    plan: Plan, first_packages: dict[str, Package], resolve: Resolver, progress: Progress
) -> dict[str, Package]:
    """Ban the packages of other generations, so that the resolver takes releases that do without them."""
    stack_names = [parse_requirement_name(line) for line in plan.requirements]
    groups = group_by_cuda_generation(first_packages, plan.target, ignored=stack_names)
    if len(groups) < 2:
        return first_packages
    # With no stack, keep the oldest: a package has older releases to fall back on, but no newer ones.
    generation = plan.target.cuda.major if plan.target.cuda else min(groups)
    packages = first_packages
    while foreign_names := _names_outside(generation, groups):
        bans = [f"{name}<0" for name in foreign_names]  # no version is below 0
        plan = replace(plan, caps=(*plan.caps, *bans))
        note = f"Your packages need {foreign_names[0]}, which is not for CUDA {generation}. {ONE_GENERATION}"
        packages = _resolve_with_notes(plan, resolve, [note])
        groups = group_by_cuda_generation(packages, plan.target, ignored=stack_names)

    for name, package in packages.items():
        first = first_packages.get(name)
        if first and first.version != package.version and not cuda_generation(name):
            progress.note(
                f"{name} {package.version} takes the place of {first.version}, "
                f"so that the lock holds only CUDA {generation}."
            )
    return packages


def _names_outside(generation: int, groups: Mapping[int, list[str]]) -> list[str]:
    names = []
    for other in sorted(groups.keys() - {generation}):
        names += groups[other]
    return names


def _resolve_with_notes(plan: Plan, resolve: Resolver, notes: Sequence[str]) -> dict[str, Package]:
    """Resolve. If that fails, the error carries the notes, which say why tfenv limited the resolver."""
    try:
        return resolve(plan)
    except NoSolution as failure:
        failure.notes = tuple(notes)
        raise
