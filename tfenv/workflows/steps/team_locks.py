"""This module plans and solves the locks for several platforms: one lock for each back end that they need.

It writes nothing. `lock`, `create`, `add` and `repair --update` all get a project's locks from here.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.lock.changes import describe_changes
from tfenv.lock.model import Lock, PlatformLock
from tfenv.lock.staleness import describe_staleness
from tfenv.lock.storage import backend_of
from tfenv.matrix.new_releases import matrix_for
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_team_plans
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.request import Backend, Request
from tfenv.workflows.steps.lock_files import LockDestination, read_locks_in

# The names of the packages to upgrade, or True for all of them, or False for none.
Upgrade = Collection[str] | bool


def make_locks(
    request: Request,
    destination: LockDestination,
    old_locks: Sequence[Lock],
    progress: Progress,
    *,
    upgrade: Upgrade = False,
    force: bool = False,
) -> dict[Path, Lock]:
    """Plan and solve every platform, and return each lock by the path that it should be written to.

    Every version in the old locks that still fits is kept, except those that `upgrade` names.
    """
    from tfenv.lock.solve import solve  # the solvers are slow to import, and a current lock needs none

    request, plans = plan_for_destination(request, destination, old_locks, upgrade=upgrade)
    paths = destination.choose_paths({plan.target.backend for plan in plans}, force=force)
    _check_upgrade_names(upgrade, old_locks)
    warn_once_each(plans, progress)

    locks = {}
    for backend, path in paths.items():
        backend_plans = [plan for plan in plans if plan.target.backend == backend]
        previous = _merge_old_locks(old_locks, backend)
        locks[path] = solve(request, backend_plans, progress, previous=previous, upgrade=upgrade)
    return locks


def make_project_locks(
    request: Request, directory: Path, progress: Progress, *, report_changes: bool = True
) -> dict[Path, Lock]:
    """Return new locks for the project in this folder. They keep the old versions and the old format."""
    old_locks = read_locks_in(directory)
    request = keep_chosen_format(request, old_locks)
    locks = make_locks(request, LockDestination(directory), list(old_locks.values()), progress)
    for warning in describe_unused_locks(old_locks, locks.keys(), request):
        progress.warn(warning)
    for path, lock in locks.items():
        if report_changes and path in old_locks:
            for change in describe_changes(old_locks[path], lock):
                progress.note(change)
    return locks


def keep_chosen_format(request: Request, old_locks: Mapping[Path, Lock]) -> Request:
    """Return the request with the back end of its old lock, if that was chosen with `--format`."""
    if request.backend or len(old_locks) != 1:
        return request
    (old_lock,) = old_locks.values()
    return replace(request, backend=old_lock.request.backend)


def describe_unused_locks(
    old_locks: Mapping[Path, Lock], needed: Collection[Path], request: Request
) -> list[str]:
    """Return a warning for each stale lock in the other format. tfenv never deletes one unasked."""
    in_any_format = replace(request, backend=None)
    warnings = []
    for path, lock in old_locks.items():
        if path not in needed and describe_staleness(lock, in_any_format):
            warnings.append(
                f"{path.name} is stale, and this request does not use it. Delete it, or update it with "
                f"`tfenv lock --format {backend_of(lock)}`."
            )
    return warnings


def warn_once_each(plans: Sequence[Plan], progress: Progress) -> None:
    """Pass on the plans' warnings. One that several platforms share is given once."""
    given = set()
    for plan in plans:
        for warning in plan.warnings:
            if warning not in given:
                given.add(warning)
                progress.warn(warning)


def plan_for_destination(
    request: Request,
    destination: LockDestination,
    old_locks: Sequence[Lock],
    *,
    upgrade: Upgrade = False,
    offline: bool = False,
) -> tuple[Request, tuple[Plan, ...]]:
    """Return the request to lock, and a plan for each of its platforms.

    If the request names no back end, the ending of the destination's file name chooses it.
    """
    plans = _plan_keeping_tensorflow(request, old_locks, upgrade, offline=offline)
    implied = destination.implied_backend
    if implied and not request.backend and any(plan.target.backend != implied for plan in plans):
        request = replace(request, backend=implied)
        plans = _plan_keeping_tensorflow(request, old_locks, upgrade, offline=offline)
    return request, plans


def _plan_keeping_tensorflow(
    request: Request, old_locks: Sequence[Lock], upgrade: Upgrade, *, offline: bool
) -> tuple[Plan, ...]:
    """Plan every platform. Like any other package, TensorFlow stays as it was locked until it is upgraded."""
    plans = _plan_platforms(request, offline=offline)
    locked_versions = _locked_tensorflow_versions(request, old_locks)
    planned_versions = {plan.target.tensorflow for plan in plans}
    if len(locked_versions) != 1 or locked_versions == planned_versions:
        return plans
    if _upgrades_tensorflow(upgrade, plans[0]):
        return plans
    (locked_version,) = locked_versions
    with suppress(BadRequest):  # today's data may refuse the locked version
        return _plan_platforms(replace(request, tensorflow=f"=={locked_version}"), offline=offline)
    return plans


def _plan_platforms(request: Request, *, offline: bool) -> tuple[Plan, ...]:
    return make_team_plans(request, matrix_for(request, offline=offline), current_platform())


def _locked_tensorflow_versions(request: Request, old_locks: Sequence[Lock]) -> set[Version]:
    """Return the versions in those old locks whose request differs from this one only in its packages."""
    versions: set[Version] = set()
    for lock in old_locks:
        if not describe_staleness(lock, replace(request, packages=lock.request.packages)):
            versions.update(platform_lock.target.tensorflow for platform_lock in lock.platforms)
    return versions


def _upgrades_tensorflow(upgrade: Upgrade, plan: Plan) -> bool:
    if isinstance(upgrade, bool):
        return upgrade
    return any(canonicalize_name(name) in ("tensorflow", plan.target.distribution) for name in upgrade)


def _merge_old_locks(old_locks: Sequence[Lock], backend: Backend) -> Lock | None:
    """Return one lock with every old package. Those of the same back end come first, and so they win."""
    if not old_locks:
        return None
    ordered = sorted(old_locks, key=lambda lock: backend_of(lock) != backend)
    platform_locks: list[PlatformLock] = []
    for lock in ordered:
        platform_locks += lock.platforms
    return Lock(ordered[0].request, tuple(platform_locks))


def _check_upgrade_names(upgrade: Upgrade, old_locks: Sequence[Lock]) -> None:
    """Refuse to upgrade a package that no old lock holds, since its name is probably mistyped."""
    if isinstance(upgrade, bool) or not old_locks:
        return
    locked_names = {"tensorflow"}
    for lock in old_locks:
        for platform_lock in lock.platforms:
            locked_names.update(canonicalize_name(package.name) for package in platform_lock.packages)
    for name in upgrade:
        if canonicalize_name(name) not in locked_names:
            similar_names = get_close_matches(name, sorted(locked_names), n=1)
            hint = f"Did you mean `{similar_names[0]}`?" if similar_names else "`tfenv add` adds a package."
            raise BadRequest(f"The lock has no package named {name!r} to upgrade", hint=hint)
