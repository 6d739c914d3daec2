"""This module does the job of `tfenv repair --update`: it locks an environment again, with today's data."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.lock.changes import describe_changes
from tfenv.lock.model import Lock
from tfenv.progress import Progress
from tfenv.project.file import read_project
from tfenv.repair.user_packages import find_unlocked_packages
from tfenv.store import Environment, exclusive_project_access
from tfenv.util.requirement_lines import parse_requirement_name
from tfenv.workflows.steps.building import rebuild_environment
from tfenv.workflows.steps.current_locks import choose_lock
from tfenv.workflows.steps.environments import changing, check_is_ready
from tfenv.workflows.steps.projects import read_project_of, using_project
from tfenv.workflows.steps.resolved_lock import (
    ResolvedLock,
    follow_project_lock,
    render_locks,
    solve_with_more_packages,
)
from tfenv.workflows.steps.team_locks import make_project_locks
from tfenv.workflows.steps.user_additions import ask_before_rebuilding
from tfenv.workflows.steps.warnings import warn_of_unused_cuda
from tfenv.workflows.user_interface import UserInterface


def update_environment(environment: Environment, ui: UserInterface, *, dry_run: bool) -> list[str]:
    """Lock the environment's request again, rebuild it, and return a line for each package that changed.

    If it belongs to a project, the project's locks are updated with it.
    """
    project = read_project_of(environment, ui)
    with ExitStack() as stack:
        if project:
            stack.enter_context(using_project(project))
            stack.enter_context(exclusive_project_access(project.path, ui))
        old = stack.enter_context(changing(environment, ui))
        check_is_ready(old)
        old_lock = ResolvedLock.from_environment(old)

        project_locks: dict[Path, Lock] = {}
        if project:
            request = read_project(project.path).request  # it may have changed while this run waited
            project_locks = make_project_locks(request, project.directory, ui, report_changes=False)
        project_files = render_locks(project_locks)
        lock_path = choose_lock(project_locks, any_platform=old.record.is_cpu_form)
        if lock_path:
            new_lock = follow_project_lock(old, project_locks[lock_path], project_files[lock_path], ui)
        else:
            new_lock = solve_with_more_packages(old_lock, (), ui)
        new_lock = _adopt_unlocked_packages(new_lock, old, old_lock, ui)

        if not dry_run:
            warn_of_unused_cuda(new_lock.lock, ui)
            consent = ask_before_rebuilding(old, new_lock, ui)
            rebuild_environment(
                old, new_lock, ui, project_files=project_files, before_replacing=consent.ask_again
            )
    return describe_changes(_for_this_machine(old_lock), _for_this_machine(new_lock))


def _adopt_unlocked_packages(
    new_lock: ResolvedLock, old: Environment, old_lock: ResolvedLock, progress: Progress
) -> ResolvedLock:
    """Take what the user installed with pip into the lock: at the same versions if those fit, else at any."""
    with progress.step("Looking for packages that you installed with pip"):
        pinned_lines = find_unlocked_packages(old.python, old_lock.package_names)
    if not pinned_lines:
        return new_lock
    # A line such as `name @ https://...` says where the package comes from, so it cannot be loosened.
    unpinned_lines = [line if " @ " in line else parse_requirement_name(line) for line in pinned_lines]
    for lines in (pinned_lines, unpinned_lines):
        with suppress(BadRequest):
            return solve_with_more_packages(new_lock, lines, progress)
    return new_lock  # they do not fit, and the user is asked before the rebuild deletes them


def _for_this_machine(resolved: ResolvedLock) -> Lock:
    return replace(resolved.lock, platforms=(resolved.platform_lock,))
