"""This module works out what an edit would change in a project. It writes nothing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tfenv import store
from tfenv.lock.model import Lock
from tfenv.plan.model import Plan
from tfenv.progress import Progress
from tfenv.project.editing import ProjectEdit, edit_project
from tfenv.project.file import read_project
from tfenv.project.model import Project
from tfenv.request import Request
from tfenv.store import exclusive_project_access
from tfenv.workflows.steps.changes.scope import Change, Scope
from tfenv.workflows.steps.current_locks import choose_lock
from tfenv.workflows.steps.environments import changing
from tfenv.workflows.steps.lock_files import read_locks_in
from tfenv.workflows.steps.resolved_lock import follow_project_lock, render_locks
from tfenv.workflows.steps.team_locks import (
    Upgrade,
    describe_unused_locks,
    find_replaced_locks,
    keep_chosen_format,
    make_locks_in,
    plan_platforms,
)


@dataclass(frozen=True, kw_only=True)
class ProjectScope(Scope):
    """A project's file, its locks and its environment on this machine change together."""

    project: Project
    lock_files: Mapping[Path, Lock]

    def plan(self, request: Request) -> Sequence[Plan]:
        return plan_platforms(keep_chosen_format(request, self.lock_files))

    def propose(self, edit: ProjectEdit, progress: Progress, *, upgrade: Upgrade = False) -> Change:
        project, files = self.project, {}
        if edit != ProjectEdit():
            project, files[project.path] = edit_project(self.project, edit)

        locks = make_locks_in(project.directory, project.request, self.lock_files, progress, upgrade=upgrade)
        files |= render_locks(locks)
        replaced = find_replaced_locks(self.lock_files, locks) if upgrade else []
        remaining = {path: lock for path, lock in self.lock_files.items() if path not in replaced}
        for warning in describe_unused_locks(remaining, locks.keys(), project.request):
            progress.warn(warning)

        change = Change(
            request=project.request,
            old_locks=self.locks,
            new_locks=list(locks.values()),
            project_files=files,
            replaced_locks=replaced,
        )
        if self.environment is None:
            return change
        path = choose_lock(locks, any_platform=self.environment.record.is_cpu_form)
        if path is None:
            return change
        # Whoever adds to a group wants to use it, so their environment gets the group.
        more_groups = (edit.group,) if edit.group and edit.add_packages else ()
        resolved = follow_project_lock(
            self.environment, locks[path], files[path], progress, more_groups=more_groups
        )
        return replace(change, environment=self.environment, resolved=resolved)

    def locate_folder(self, path: str) -> Path:
        return store.real_path(self.project.directory / path)


@contextmanager
def open_project(project: Project, progress: Progress) -> Iterator[ProjectScope]:
    """Yield the scope of a project. Other runs must wait."""
    with ExitStack() as stack:
        stack.enter_context(exclusive_project_access(project.path, progress))
        # This look-up undoes an interrupted change of the project's files, so it comes before they are read.
        found = store.find_project_environment(project.directory, wait_with=progress)
        environment = stack.enter_context(changing(found, progress)) if found and found.is_ready else None
        project = read_project(project.path)  # another run may have changed it while this one waited
        lock_files = read_locks_in(project.directory)
        yield ProjectScope(
            label=project.path.name,
            request=project.request,
            locks=list(lock_files.values()),
            environment=environment,
            project_dir=project.directory,
            project=project,
            lock_files=lock_files,
        )
