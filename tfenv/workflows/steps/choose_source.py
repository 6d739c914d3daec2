"""This module decides what `create` builds from. `create_source` defines the three kinds of source."""

from dataclasses import dataclass, replace
from pathlib import Path

from tfenv import store
from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.lock.model import Lock
from tfenv.lock.system_needs import with_needed_os
from tfenv.matrix import load_matrix
from tfenv.matrix.new_releases import matrix_for
from tfenv.plan.locked_target import review_target
from tfenv.plan.model import Origins, Plan
from tfenv.plan.planner import make_team_plans
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.project.model import Project
from tfenv.request import Request
from tfenv.util.process import quote_command
from tfenv.util.text import read_text
from tfenv.workflows.steps.cpu_form import plan_cpu_form
from tfenv.workflows.steps.create_source import (
    CpuFormSource,
    CreateSource,
    LockSource,
    RequestSource,
    plan_for_this_machine,
)
from tfenv.workflows.steps.current_locks import (
    asks_for_cpu_form,
    choose_lock,
    describe_differences,
    find_current_lock,
    has_own_options,
    select_current_locks,
)
from tfenv.workflows.steps.lock_files import read_locks_in
from tfenv.workflows.steps.resolved_lock import ResolvedLock, render_locks
from tfenv.workflows.steps.team_locks import make_project_locks


@dataclass(frozen=True)
class _ProjectLock:
    """This is the project's lock that this machine uses."""

    lock: Lock
    text: str
    new_files: dict[Path, str]  # the files to write, if the project had to be locked again


def choose_source(
    request: Request,
    project: Project | None,
    lock_file: Path | None,
    host: Host,
    progress: Progress,
    *,
    offline: bool,
    origins: Origins,
) -> CreateSource:
    """Plan the environment: from the lock file if one is given, else from the project, else from the request.

    `--device cpu` in a project gives the CPU form of its lock. If any other option differs from the project's
    file, the environment is a separate one, and the project is not changed. A project whose lock is missing
    or out of date is locked here, because its plan is its lock.
    """
    if lock_file:
        return _from_lock_file(lock_file, request, project, host, offline=offline)
    if project and not has_own_options(request, project):
        return _from_project(request, project, host, progress, offline=offline)
    if project and asks_for_cpu_form(request, project) and _can_get_lock(project, offline=offline):
        return _from_cpu_form(request, project, host, progress, offline=offline)
    plan = plan_for_this_machine(request, host, offline=offline, origins=origins)
    return RequestSource(plan=plan, host=host, request=request, offline=offline, nearby_project=project)


def _from_lock_file(
    lock_file: Path, request: Request, project: Project | None, host: Host, *, offline: bool
) -> LockSource:
    if has_own_options(request, project):
        raise BadRequest(
            "A lock already decides the TensorFlow, the device and every package",
            hint=f"Run `tfenv create --lock {quote_command([lock_file])}` without the other options.",
        )
    resolved = ResolvedLock.from_file(lock_file)
    plan = _plan_from_lock(resolved, str(lock_file), request, host)
    source = LockSource(
        request=resolved.lock.request, plan=plan, host=host, offline=offline, resolved=resolved
    )
    if project and store.real_path(lock_file).parent == store.real_path(project.directory):
        return replace(source, project=project)
    return replace(source, outside_file=lock_file)


def _from_project(
    request: Request, project: Project, host: Host, progress: Progress, *, offline: bool
) -> LockSource:
    found = _read_or_make_lock(request, project, progress, offline=offline, any_platform=False)
    resolved = ResolvedLock.from_lock(found.lock, found.text, project_dir=project.directory)
    return LockSource(
        request=request,
        plan=_plan_from_lock(resolved, "the project's lock", request, host),
        host=host,
        offline=offline,
        project=project,
        new_lock_files=found.new_files,
        resolved=resolved,
    )


def _from_cpu_form(
    request: Request, project: Project, host: Host, progress: Progress, *, offline: bool
) -> CpuFormSource:
    found = _read_or_make_lock(project.request, project, progress, offline=offline, any_platform=True)
    plan = plan_cpu_form(found.lock, host, allow_unsupported=request.allow_unsupported, offline=offline)
    return CpuFormSource(
        request=request,
        plan=plan,
        host=host,
        offline=offline,
        project=project,
        new_lock_files=found.new_files,
        project_lock=found.lock,
    )


def _can_get_lock(project: Project, *, offline: bool) -> bool:
    """Tell whether the project has a current lock, or can be locked here.

    It cannot if it asks for a GPU on a system that has no GPU build. The CPU is then the only way to work.
    """
    if find_current_lock(project, any_platform=True):
        return True
    if offline:
        return False
    try:
        make_team_plans(project.request, matrix_for(project.request), current_platform())
    except BadRequest:
        return False
    return True


def _plan_from_lock(resolved: ResolvedLock, lock_label: str, request: Request, host: Host) -> Plan:
    """Check that the lock suits the host, and describe it as a plan."""
    warnings = review_target(
        with_needed_os(resolved.platform_lock),
        host,
        load_matrix(),
        allow_unsupported=request.allow_unsupported,
    )
    return Plan(
        resolved.target,
        conda_specs=(),
        requirements=(),
        packages=resolved.lock.request.packages,
        reasons=(f"Every version comes from {lock_label}.",),
        warnings=warnings,
    )


def _read_or_make_lock(
    request: Request, project: Project, progress: Progress, *, offline: bool, any_platform: bool
) -> _ProjectLock:
    """Return the project's lock for this machine. With `any_platform`, another machine's will do."""
    old_locks = read_locks_in(project.directory)
    current_locks = select_current_locks(old_locks, request)
    path = choose_lock(current_locks, any_platform=any_platform)
    if path:
        return _ProjectLock(current_locks[path], read_text(path), new_files={})
    if offline:
        differences = [line for lock in old_locks.values() for line in describe_differences(lock, request)]
        raise BadRequest(
            "The project needs a new lock for this machine, and tfenv cannot make one without the network",
            context="\n".join(differences),
            hint="On a machine with a network, run `tfenv lock` and `tfenv cache fetch`.",
        )

    new_locks = make_project_locks(request, project.directory, progress)
    path = choose_lock(new_locks, any_platform=any_platform)
    if path is None:
        hint = f'Add "{current_platform()}" to `platforms` in {project.path.name}.'
        if project.request.device != "cpu":
            hint += " Or run `tfenv create --device cpu`, which takes the versions of another platform."
        raise BadRequest(
            f"The project does not list this machine's platform, {current_platform()}", hint=hint
        )
    texts = render_locks(new_locks)
    return _ProjectLock(new_locks[path], texts[path], new_files=texts)
