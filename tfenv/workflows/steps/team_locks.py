"""This module plans and solves the locks for several platforms: one lock for each back end that they need.

It writes nothing. Every command that changes a project's locks gets them from here.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.lock.model import Lock
from tfenv.lock.staleness import describe_staleness, with_packages_of
from tfenv.lock.storage import backend_of
from tfenv.matrix.new_releases import matrix_for
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_team_plans
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.util.words import find_nearest_name
from tfenv.workflows.steps.breaking_changes import warn_of_breaking_changes
from tfenv.workflows.steps.listed_packages import list_locked, list_requested, names_tensorflow
from tfenv.workflows.steps.lock_changes import join_locks, list_targets, show_changes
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
    known_warnings: Collection[str] = (),
) -> dict[Path, Lock]:
    """Plan and solve every platform, and return each lock by the path that it should be written to.

    Every version in the old locks that still fits is kept, except those that `upgrade` names.
    The request's local folders must be relative to the destination's folder.
    The plans' warnings are passed on, except the `known_warnings`.
    """
    from tfenv.lock.solve import solve  # the solvers are slow to import, and a current lock needs none

    request, plans = plan_for_destination(request, destination, old_locks, upgrade=upgrade)
    paths = destination.choose_paths({plan.target.backend for plan in plans}, force=force)
    check_upgrade_names(upgrade, request, old_locks)
    warn_once_each(plans, progress, known=known_warnings)
    if old_locks:
        old_targets = list_targets([join_locks(old_locks, paths.keys())])
        warn_of_breaking_changes(old_targets, [plan.target for plan in plans], progress)

    locks = {}
    for backend, path in paths.items():
        backend_plans = [plan for plan in plans if plan.target.backend == backend]
        previous = join_locks(old_locks, [backend]) if old_locks else None
        locks[path] = solve(
            request,
            backend_plans,
            progress,
            previous=previous,
            upgrade=upgrade,
            project_dir=destination.directory,
        )
    return locks


def make_locks_in(
    directory: Path,
    request: Request,
    old_locks: Mapping[Path, Lock],
    progress: Progress,
    *,
    upgrade: Upgrade = False,
) -> dict[Path, Lock]:
    """Return the locks that take the place of a project's old ones. A format that the user chose stays."""
    request = keep_chosen_format(request, old_locks)
    return make_locks(
        request,
        LockDestination(directory),
        list(old_locks.values()),
        progress,
        upgrade=upgrade,
        known_warnings=_list_warnings_for_other_platforms(old_locks.values()),
    )


def _list_warnings_for_other_platforms(locks: Collection[Lock]) -> set[str]:
    """Return what `tfenv lock` has said already about the teammates' platforms. Once is enough."""
    plans: list[Plan] = []
    for lock in locks:
        with suppress(BadRequest):  # today's data may refuse an old request
            plans += plan_platforms(lock.request, offline=True)
    own_warnings: set[str] = set()
    other_warnings: set[str] = set()
    for plan in plans:
        if plan.target.platform == current_platform():
            own_warnings.update(plan.warnings)
        else:
            other_warnings.update(plan.warnings)
    return other_warnings - own_warnings


def make_project_locks(
    request: Request, directory: Path, progress: Progress, *, report_changes: bool = True
) -> dict[Path, Lock]:
    """Return new locks for the project in this folder. They keep the old versions and the old format."""
    old_locks = read_locks_in(directory)
    locks = make_locks_in(directory, request, old_locks, progress)
    for warning in describe_unused_locks(old_locks, locks.keys(), request):
        progress.warn(warning)
    if report_changes:
        show_changes(list(old_locks.values()), list(locks.values()), progress)
    return locks


def find_replaced_locks(old_locks: Mapping[Path, Lock], new_locks: Mapping[Path, Lock]) -> list[Path]:
    """Return the old files whose platforms have all moved to the other format, along with TensorFlow.

    A file whose format the user chose is never among them.
    """
    new_versions = {target.platform: target.tensorflow for target in list_targets(list(new_locks.values()))}
    replaced = []
    for path, lock in old_locks.items():
        if path in new_locks or lock.request.backend:
            continue
        targets = list_targets([lock])
        if all(new_versions.get(target.platform) not in (None, target.tensorflow) for target in targets):
            replaced.append(path)
    return replaced


def keep_chosen_format(request: Request, old_locks: Mapping[Path, Lock]) -> Request:
    """Return the request with the back end of its old lock, if that was chosen with `--format`."""
    if request.backend or len(old_locks) != 1:
        return request
    (old_lock,) = old_locks.values()
    return replace(request, backend=old_lock.request.backend)


def describe_unused_locks(
    old_locks: Mapping[Path, Lock], needed: Collection[Path], request: Request
) -> list[str]:
    """Return a warning for each lock in the other format that is out of date."""
    in_any_format = replace(request, backend=None)
    warnings = []
    for path, lock in old_locks.items():
        if path not in needed and describe_staleness(lock, in_any_format):
            warnings.append(
                f"{path.name} is out of date, and the project no longer uses it. "
                f"Delete it, or update it with `tfenv lock --format {backend_of(lock)}`."
            )
    return warnings


def warn_once_each(plans: Sequence[Plan], progress: Progress, *, known: Collection[str] = ()) -> None:
    """Pass on the plans' warnings that are not `known`. One that several platforms share is given once."""
    given = set(known)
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
    plans = plan_platforms(request, offline=offline)
    locked_versions = _locked_tensorflow_versions(request, old_locks)
    planned_versions = {plan.target.tensorflow for plan in plans}
    if len(locked_versions) != 1 or locked_versions == planned_versions:
        return plans
    if _upgrades_tensorflow(upgrade):
        return plans
    (locked_version,) = locked_versions
    with suppress(BadRequest):  # today's data may refuse the locked version
        return plan_platforms(replace(request, tensorflow=f"=={locked_version}"), offline=offline)
    return plans


def plan_platforms(request: Request, *, offline: bool = False) -> tuple[Plan, ...]:
    """Return a plan for each of the request's platforms."""
    return make_team_plans(request, matrix_for(request, offline=offline), current_platform())


def _locked_tensorflow_versions(request: Request, old_locks: Sequence[Lock]) -> set[Version]:
    """Return the versions in the old locks whose request differs only in its packages or its Python."""
    versions: set[Version] = set()
    for lock in old_locks:
        as_locked = replace(with_packages_of(request, lock.request), python=lock.request.python)
        if not describe_staleness(lock, as_locked):
            versions.update(target.tensorflow for target in list_targets([lock]))
    return versions


def _upgrades_tensorflow(upgrade: Upgrade) -> bool:
    if isinstance(upgrade, bool):
        return upgrade
    return any(names_tensorflow(name) for name in upgrade)


def check_upgrade_names(upgrade: Upgrade, request: Request, old_locks: Sequence[Lock]) -> None:
    """Refuse to upgrade a package that is neither locked nor listed. Its name is probably mistyped."""
    if isinstance(upgrade, bool) or not old_locks:
        return
    locked_names = {"tensorflow", *(canonicalize_name(package.name) for package in list_locked(old_locks))}
    locked_names.update(listed.name for listed in list_requested(request))
    for name in upgrade:
        if canonicalize_name(name) not in locked_names:
            nearest = find_nearest_name(name, locked_names)
            hint = f"Did you mean `{nearest}`?" if nearest else "To add a package, use `tfenv add`."
            raise BadRequest(f"The lock has no package named {name!r} to upgrade", hint=hint)
