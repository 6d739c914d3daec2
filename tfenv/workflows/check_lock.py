"""This module does the job of `tfenv lock --check`: it tells, with no network, whether a lock is current."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tfenv.errors import BadRequest, TfenvError
from tfenv.lock.known_faults import fault_warning, faults_of_lock
from tfenv.lock.model import Lock
from tfenv.lock.staleness import describe_missing_platforms, describe_plan_differences, describe_staleness
from tfenv.lock.update_advice import advice_for_file, advice_for_project
from tfenv.matrix.loading import shipped_matrix
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_plan
from tfenv.platforms import current_platform, parse_lock_platform
from tfenv.progress import Progress
from tfenv.project.model import Project
from tfenv.request import Request
from tfenv.util.paths import team_data_dir
from tfenv.workflows.lock import build_lock_request, choose_destination
from tfenv.workflows.steps.lock_files import LockDestination
from tfenv.workflows.steps.requests import RequestOptions
from tfenv.workflows.steps.team_locks import describe_unused_locks, plan_for_destination


def check_locks(
    asked: RequestOptions, project: Project | None, output: str | None, progress: Progress
) -> list[Path]:
    """Return the lock files that the request needs. Raise an error if one is missing or stale."""
    destination = choose_destination(output, project)
    locks = destination.read_existing(force=False)
    request = build_lock_request(asked, project, destination, locks, progress)
    _warn_of_known_faults(locks, progress, belong_to_project=project is not None and not output)

    request, plans_by_file = _plan_needed_files(request, destination, locks)
    problems = describe_unused_locks(locks, plans_by_file.keys(), request) if project else []
    for path, plans in plans_by_file.items():
        if path not in locks:
            problems.append(f"{path.name} is missing")
            continue
        differences = describe_staleness(locks[path], request) or _differences_from_plans(locks[path], plans)
        problems += [f"{path.name}: {difference}" for difference in differences]
    if problems:
        raise TfenvError(
            "The lock is out of date" if locks else "There is no lock",
            context="\n".join(problems),
            hint="Run `tfenv lock`, and commit the result.",
        )
    return list(plans_by_file)


def _warn_of_known_faults(locks: Mapping[Path, Lock], progress: Progress, *, belong_to_project: bool) -> None:
    for path, lock in locks.items():
        faults = faults_of_lock(lock)
        if faults:
            advice = advice_for_project(lock) if belong_to_project else advice_for_file(path, lock)
            progress.warn(fault_warning(path.name, faults, advice))


def _plan_needed_files(
    request: Request, destination: LockDestination, locks: Mapping[Path, Lock]
) -> tuple[Request, dict[Path, list[Plan]]]:
    """Return the request as `lock` would lock it, and each file that it would write, with its plans.

    A release that is newer than the matrix cannot be planned offline. If the locks were made for this very
    request and cover its platforms, they are returned with no plans, so that nothing more is compared.
    """
    try:
        request, plans = plan_for_destination(request, destination, list(locks.values()), offline=True)
    except BadRequest:
        matching = {path: lock for path, lock in locks.items() if not describe_staleness(lock, request)}
        if not _cover_platforms(matching.values(), request):
            raise
        return request, {path: [] for path in matching}

    paths = destination.choose_paths({plan.target.backend for plan in plans}, force=False)
    plans_by_file = {}
    for backend, path in paths.items():
        plans_by_file[path] = [plan for plan in plans if plan.target.backend == backend]
    return request, plans_by_file


def _cover_platforms(locks: Iterable[Lock], request: Request) -> bool:
    """Tell whether the locks have each platform of the request. One that names none means this machine's."""
    needed = {parse_lock_platform(name) for name in request.platforms} or {current_platform()}
    covered = {name for lock in locks for name in lock.platform_names}
    return needed <= covered


def _differences_from_plans(lock: Lock, plans: Sequence[Plan]) -> list[str]:
    """Return how the lock differs from today's plans, in the ways that make it stale.

    A lock is stale if it lacks a platform, or if the team's own matrices or recipes have changed. A change
    in the data that comes with tfenv does not make it stale.
    """
    differences = describe_missing_platforms(lock, plans)
    if team_data_dir() is None:
        return differences
    for plan in plans:
        due_to_tfenv = _differences_with_shipped_data(lock, plan)
        differences += [line for line in describe_plan_differences(lock, plan) if line not in due_to_tfenv]
    return differences


def _differences_with_shipped_data(lock: Lock, plan: Plan) -> list[str]:
    """Return the differences that tfenv's own data would cause with no team data. They do not count."""
    assert plan.inputs is not None  # every plan that `make_plan` returns has them
    try:
        plan_without_team_data = make_plan(plan.inputs.request, plan.inputs.host, shipped_matrix())
    except BadRequest:
        return []
    return describe_plan_differences(lock, plan_without_team_data)
