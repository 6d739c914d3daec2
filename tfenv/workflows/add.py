"""This module does the job of `tfenv add`: it locks again with more packages, and rebuilds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfenv import store
from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.lock.changes import describe_changes
from tfenv.lock.staleness import was_asked_for
from tfenv.project.editing import render_with_packages
from tfenv.project.file import read_project
from tfenv.project.model import Project
from tfenv.store import Environment, exclusive_project_access, write_together
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import merge_requirements
from tfenv.workflows.steps.building import rebuild_environment
from tfenv.workflows.steps.environments import changing, check_is_ready
from tfenv.workflows.steps.lock_files import find_lock_for_this_machine
from tfenv.workflows.steps.resolved_lock import (
    ResolvedLock,
    follow_project_lock,
    render_locks,
    solve_with_more_packages,
)
from tfenv.workflows.steps.team_locks import make_project_locks
from tfenv.workflows.steps.user_additions import ask_before_deleting, find_user_additions
from tfenv.workflows.steps.warnings import warn_of_unused_cuda
from tfenv.workflows.user_interface import UserInterface


@dataclass(frozen=True)
class AddResult:
    """This is what `add` changed."""

    files: list[Path]
    environment: Environment | None  # None for a project that has no environment on this machine


def add_to_project(project: Project, packages: Sequence[str], ui: UserInterface) -> AddResult:
    """Add packages to a project's file, its locks and its environment: to all of them, or to none."""
    with exclusive_project_access(project.path, ui):
        project = read_project(project.path)  # another run may have changed it while this one waited
        request = replace(project.request, packages=merge_requirements(project.request.packages, packages))
        project_text = render_with_packages(project, packages)
        locks = make_project_locks(request, project.directory, ui)
        new_files = {project.path: project_text, **render_locks(locks)}

        environment = store.find_project_environment(project.directory, wait_with=ui)
        lock_path = find_lock_for_this_machine(locks)
        if environment is None or not environment.is_ready or lock_path is None:
            for lock in locks.values():
                warn_of_unused_cuda(lock, ui)
            write_together(new_files)
            return AddResult(list(new_files), environment=None)

        with changing(environment, ui) as old:
            resolved = follow_project_lock(old, locks[lock_path], new_files[lock_path], ui)
            warn_of_unused_cuda(resolved.lock, ui)
            ask_before_deleting(old, find_user_additions(old, resolved), ui)
            new = rebuild_environment(old, resolved, ui, project_files=new_files)
    return AddResult(list(new_files), new)


def add_to_environment(
    environment: Environment,
    packages: Sequence[str],
    ui: UserInterface,
    *,
    host: Host | None = None,
    may_ask_to_delete: bool = True,
) -> AddResult:
    """Add packages to one environment and its own lock. A project's files stay as they are.

    The rebuild deletes what the user put there by hand, so the user is asked first. Without
    `may_ask_to_delete`, such an environment is refused.
    """
    with changing(environment, ui) as old:
        check_is_ready(old)
        own_lock = ResolvedLock.from_environment(old)
        resolved = solve_with_more_packages(own_lock, packages, ui, host)
        for change in describe_changes(own_lock.lock, resolved.lock):
            ui.note(change)
        warn_of_unused_cuda(resolved.lock, ui)

        additions = find_user_additions(old, resolved)
        if additions and not may_ask_to_delete:
            add_command = quote_command(["tfenv", "add", "-n", old.name, *packages])
            raise BadRequest(
                f"Adding to {old.name} rebuilds it from its lock, which lacks what you put there",
                context="\n".join(additions),
                hint=f"Run `{add_command}`: it asks first.",
            )
        ask_before_deleting(old, additions, ui)
        new = rebuild_environment(old, resolved, ui)
    return AddResult([new.lockfile], new)


def add_editor_packages(
    environment: Environment, packages: Sequence[str], ui: UserInterface, host: Host | None = None
) -> Environment:
    """Add what Jupyter or Spyder needs, unless the environment's lock has it, and return the environment.

    The user asked only for an editor, so this never deletes anything of theirs.
    """
    with changing(environment, ui) as current:
        own_lock = ResolvedLock.from_environment(current).lock
        if not was_asked_for(own_lock, packages):
            add_to_environment(current, packages, ui, host=host, may_ask_to_delete=False)
    return Environment(environment.prefix)
