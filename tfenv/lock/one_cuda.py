"""Resolves a plan's Python packages so that they hold one CUDA generation, and a JAX that can run.

The planner sees only the packages that the user names. What those depend on shows here.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from tfenv.lock.cuda_contents import cuda_generations, lacks_jaxlib
from tfenv.lock.model import Package
from tfenv.lock.resolver import NoSolution
from tfenv.matrix.cuda_packages import cuda_generation
from tfenv.matrix.frameworks import PLATFORM, TITLES
from tfenv.plan.cuda_packages import ONE_GENERATION
from tfenv.plan.model import Plan
from tfenv.plan.replanning import replan_with
from tfenv.progress import Progress
from tfenv.util.requirement_lines import line_name

Resolve = Callable[[Plan], dict[str, Package]]  # raises NoSolution

_JAX_PLUGIN = re.compile(r"jax-(cuda\d+)-plugin")


def resolve_with_one_cuda(
    plan: Plan, resolve: Resolve, progress: Progress
) -> tuple[Plan, dict[str, Package]]:
    """Return the packages, and the plan that they follow. Its stack may have moved to suit a framework."""
    if not plan.packages:
        return plan, resolve(plan)
    plan, found = _share_stack(plan, resolve)
    attempt = plan
    if lacks_jaxlib(found, plan.target, plan.packages):
        # Before 0.4.30, JAX requires its compiled half only through an extra.
        attempt = replace(plan, packages=(*plan.packages, "jaxlib", "jax[cpu]"))
        found = _resolve_or_explain(attempt, resolve, "JAX cannot run without the jaxlib of its own version.")
    return plan, _keep_one_generation(attempt, found, resolve, progress)


def _share_stack(plan: Plan, resolve: Resolve) -> tuple[Plan, dict[str, Package]]:
    if not plan.target.cuda or plan.target.platform != PLATFORM:
        return plan, resolve(plan)
    try:
        found = resolve(plan)
        planned = {build.name: str(build.version) for build in plan.frameworks}
        if {name: found[name].version for name in TITLES if name in found} == planned:
            return plan, found
    except NoSolution:
        pass  # a framework that needs other pins is one cause; any other shows again below
    # With the stack out of the way, the resolver shows which frameworks the packages want.
    without_stack = replace(
        plan,
        requirements=tuple(line for line in plan.requirements if not cuda_generation(line_name(line))),
        caps=tuple(line for line in plan.caps if line_name(line) != "torch"),
    )
    if wanted := _frameworks_in(resolve(without_stack)):
        plan = replan_with(plan, wanted)
    return plan, _resolve_or_explain(plan, resolve, *plan.framework_reasons)


def _frameworks_in(found: Mapping[str, Package]) -> dict[str, str]:
    """Return the version of each framework that uses CUDA, by its name and extra."""
    wanted = {}
    if "torch" in found and "+" not in found["torch"].version:  # a build such as 2.5.1+cpu brings no CUDA
        wanted["torch"] = found["torch"].version
    for plugin in filter(None, map(_JAX_PLUGIN.fullmatch, found)):
        if "jax" in found:
            wanted[f"jax[{plugin[1]}]"] = found["jax"].version
    return wanted


def _keep_one_generation(
    plan: Plan, found: dict[str, Package], resolve: Resolve, progress: Progress
) -> dict[str, Package]:
    """Shut out the packages of other generations, so that the resolver takes releases that do without."""
    stack = [line_name(line) for line in plan.requirements]
    groups = cuda_generations(found, plan.target, stack)
    if len(groups) < 2:
        return found
    # With no stack, keep the oldest: a package has older releases to fall back on, but no newer ones.
    kept = plan.target.cuda.major if plan.target.cuda else min(groups)
    first = found
    while foreign := [name for generation in groups.keys() - {kept} for name in groups[generation]]:
        plan = replace(plan, caps=(*plan.caps, *(f"{name}<0" for name in foreign)))
        problem = f"Your packages need {foreign[0]}, which is not for CUDA {kept}. {ONE_GENERATION}"
        found = _resolve_or_explain(plan, resolve, problem)
        groups = cuda_generations(found, plan.target, stack)
    for name, package in found.items():
        if name in first and first[name].version != package.version and not cuda_generation(name):
            progress.note(
                f"{name} {package.version} takes the place of {first[name].version}, "
                f"so that the lock holds only CUDA {kept}."
            )
    return found


def _resolve_or_explain(plan: Plan, resolve: Resolve, *notes: str) -> dict[str, Package]:
    try:
        return resolve(plan)
    except NoSolution as failure:
        failure.notes = notes
        raise
