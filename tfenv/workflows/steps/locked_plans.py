"""This module describes what `create` would take from a project's lock, as a plan for `tfenv plan`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.lock.model import Lock
from tfenv.lock.relocking import plan_for_locked_target
from tfenv.lock.system_needs import with_needed_os
from tfenv.matrix import load_matrix
from tfenv.matrix.new_releases import matrix_for
from tfenv.plan.locked_target import review_target
from tfenv.plan.model import Origins, Plan
from tfenv.plan.planner import make_plan, make_team_plans
from tfenv.platforms import current_platform
from tfenv.project.model import Project
from tfenv.request import Request
from tfenv.workflows.steps.cpu_form import CPU_FORM_REASON, plan_cpu_form, select_team_platform
from tfenv.workflows.steps.current_locks import (
    asks_for_cpu_form,
    choose_lock,
    describe_differences,
    has_own_options,
    select_current_locks,
)
from tfenv.workflows.steps.lock_files import LockDestination, read_locks_in
from tfenv.workflows.steps.team_locks import keep_chosen_format, plan_for_destination


def plan_from_project_lock(request: Request, project: Project, host: Host, origins: Origins) -> Plan | None:
    """Return what `create` would install from the project's lock, or None if it would not use one."""
    is_cpu_form = asks_for_cpu_form(request, project)
    if has_own_options(request, project) and not is_cpu_form:
        return None
    try:
        locks = read_locks_in(project.directory)
    except BadRequest as error:
        plan = make_plan(request, host, matrix_for(request), origins=origins, portable=True)
        return _add_warning(plan, f"This plan does not use the project's lock: {error}. {error.hint}")

    current_locks = select_current_locks(locks, project.request)
    path = choose_lock(current_locks, any_platform=is_cpu_form)
    if path and is_cpu_form:
        plan = plan_cpu_form(locks[path], host, allow_unsupported=request.allow_unsupported)
        return replace(plan, reasons=(CPU_FORM_REASON,))
    if path:
        return _describe_lock(locks[path], path, request, host, origins)

    path = choose_lock(locks, any_platform=is_cpu_form)
    if path is None:
        return None if is_cpu_form else _plan_without_lock(request, host, origins)
    next_plan = None if is_cpu_form else _plan_next_lock(request, project, locks, origins)
    plan = next_plan or make_plan(request, host, matrix_for(request), origins=origins, portable=True)
    locked_tensorflow = select_team_platform(locks[path]).target.tensorflow
    differences = [f"  - {line}" for line in describe_differences(locks[path], project.request)]
    summary = (
        f"{path.name} is out of date. It has TensorFlow {locked_tensorflow}. The plan above is for the "
        "new lock, which `tfenv create` or `tfenv lock` will write. These are the differences:"
    )
    return _add_warning(plan, "\n".join([summary, *differences]))


def _describe_lock(lock: Lock, path: Path, request: Request, host: Host, origins: Origins) -> Plan:
    """Return the plan of a current lock. It has the planner's reasons if the planner still agrees."""
    platform_lock = select_team_platform(lock)
    target = platform_lock.target
    warnings = review_target(
        with_needed_os(platform_lock), host, load_matrix(), allow_unsupported=request.allow_unsupported
    )
    source = f"Every version comes from the project's lock, {path.name}."

    fresh_plan = _plan_for_team(request, origins)
    if fresh_plan and fresh_plan.target == target:
        if platform_lock.small_wheel is None:
            fresh_plan = fresh_plan.without_small_wheel()
        all_warnings = tuple(dict.fromkeys((*fresh_plan.warnings, *warnings)))
        return replace(fresh_plan, reasons=(source, *fresh_plan.reasons), warnings=all_warnings)
    plan = Plan(target, conda_specs=(), requirements=(), packages=lock.request.packages)
    with suppress(BadRequest):  # today's data may refuse an old lock, which `create` still installs
        plan = plan_for_locked_target(platform_lock, lock.request, host)
    return replace(plan, target=target, reasons=(source,), warnings=warnings)


def _plan_without_lock(request: Request, host: Host, origins: Origins) -> Plan:
    """Plan for this machine, and warn if the project's first lock will hold something else."""
    plan = make_plan(request, host, matrix_for(request), origins=origins, portable=True)
    team_plan = _plan_for_team(request, origins)
    if team_plan is None:
        return plan
    team, own = team_plan.target, plan.target
    if (team.tensorflow, team.device) == (own.tensorflow, own.device):
        return plan
    warning = (
        "The project has no lock yet. A lock is for the whole team, and not only for this machine, "
        f"so `tfenv create` will install TensorFlow {team.tensorflow} for the {team.device.upper()}."
    )
    if own.device == "cpu" and team.device == "gpu":
        warning += " To leave the GPU's packages out, use `tfenv create --device cpu`."
    return _add_warning(plan, warning)


def _plan_next_lock(
    request: Request, project: Project, old_locks: Mapping[Path, Lock], origins: Origins
) -> Plan | None:
    """Return this machine's part of the lock that would replace the old ones."""
    request = keep_chosen_format(request, old_locks)
    _, plans = plan_for_destination(request, LockDestination(project.directory), list(old_locks.values()))
    plan = _select_this_machine(plans)
    if plan is None:
        return None
    fresh_plan = _plan_for_team(request, origins)
    if fresh_plan and fresh_plan.target == plan.target:
        old_parts = [part for lock in old_locks.values() for part in lock.platforms]
        keeps_large_wheel = any(part.target == plan.target and not part.small_wheel for part in old_parts)
        return fresh_plan.without_small_wheel() if keeps_large_wheel else fresh_plan
    return replace(plan, reasons=(f"TensorFlow {plan.target.tensorflow}: the project's lock has it.",))


def _plan_for_team(request: Request, origins: Origins) -> Plan | None:
    """Return this machine's part of a lock that is made today from nothing, or None if there can be none."""
    try:
        plans = make_team_plans(request, matrix_for(request), current_platform(), origins=origins)
    except BadRequest:
        return None
    return _select_this_machine(plans)


def _select_this_machine(plans: Sequence[Plan]) -> Plan | None:
    return next((plan for plan in plans if plan.target.platform == current_platform()), None)


def _add_warning(plan: Plan, warning: str) -> Plan:
    return replace(plan, warnings=(*plan.warnings, warning))
