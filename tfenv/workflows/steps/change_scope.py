"""This module works out what an edit of the packages would change. It writes nothing.

`add`, `uninstall` and `upgrade` work either on a project or on one environment alone. That is their scope.
Each enters `open_scope`, turns the user's words into a `ProjectEdit`, and calls `propose`. The `Change` that
comes back goes to `applying.apply_change`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfenv import store
from tfenv.host.detect import detect_host
from tfenv.host.model import Host
from tfenv.lock.model import Lock
from tfenv.matrix.new_releases import matrix_for
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_plan
from tfenv.progress import Progress
from tfenv.project.editing import ProjectEdit, edit_project
from tfenv.project.file import find_project_file, read_project
from tfenv.project.model import Project
from tfenv.request import Group, Request
from tfenv.store import Environment, exclusive_project_access
from tfenv.target import Target
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import (
    parse_conda_name,
    parse_requirement_name,
)
from tfenv.workflows.steps.added_packages import AddedPackages
from tfenv.workflows.steps.breaking_changes import warn_of_breaking_changes
from tfenv.workflows.steps.environments import changing, check_is_ready, choose_environment
from tfenv.workflows.steps.lock_files import find_lock_for_this_machine, read_locks_in
from tfenv.workflows.steps.resolved_lock import (
    ResolvedLock,
    follow_project_lock,
    render_locks,
    solve_changed_request,
)
from tfenv.workflows.steps.team_locks import (
    Upgrade,
    check_upgrade_names,
    describe_unused_locks,
    find_replaced_locks,
    keep_chosen_format,
    list_targets,
    make_locks_in,
    plan_platforms,
    warn_once_each,
)


@dataclass(frozen=True, kw_only=True)
class Change:
    """This is everything that one command is about to change."""

    request: Request  # as it will be
    old_locks: Sequence[Lock]
    new_locks: Sequence[Lock]
    project_files: Mapping[Path, str] = field(default_factory=dict)  # the new text of each
    replaced_locks: Sequence[Path] = ()  # files in a format that the project no longer uses
    environment: Environment | None = None  # None for a project that has no environment on this machine
    resolved: ResolvedLock | None = None  # what that environment will hold


@dataclass(frozen=True, kw_only=True)
class Scope(ABC):
    """This is what a command changes, as it is now."""

    label: str  # what messages call it, such as "tfenv.toml" or "the environment thesis"
    request: Request
    locks: Sequence[Lock]
    environment: Environment | None
    project_dir: Path | None = None  # set only if the scope is a project
    owner_dir: Path | None = None  # set only if the scope is one environment, and a project owns that

    @property
    def targets(self) -> list[Target]:
        """The TensorFlow and Python that each platform has now. A project with no lock has none."""
        return list_targets(self.locks)

    @abstractmethod
    def plan(self, request: Request) -> Sequence[Plan]:
        """Return the plans that another request would have here, or raise BadRequest."""

    @abstractmethod
    def propose(self, edit: ProjectEdit, progress: Progress, *, upgrade: Upgrade = False) -> Change:
        """Lock the edited request. Every version that still fits stays, except those that `upgrade` names."""

    @abstractmethod
    def locate_folder(self, path: str) -> Path:
        """Return where one of the request's local folders is on this machine."""

    def command_words(self, name: str) -> list[str]:
        """Return the start of a tfenv command that works on this scope."""
        return ["tfenv", name]

    def spell_command(self, name: str, *arguments: str) -> str:
        """Return a whole tfenv command that works on this scope, in backticks."""
        return f"`{quote_command([*self.command_words(name), *arguments])}`"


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
        replaced = find_replaced_locks(self.lock_files, locks)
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
        path = find_lock_for_this_machine(locks)
        if self.environment is None or path is None:
            return change
        # Whoever adds to a group wants to use it, so their environment gets the group.
        more_groups = (edit.group,) if edit.group and edit.add_packages else ()
        resolved = follow_project_lock(
            self.environment, locks[path], files[path], progress, more_groups=more_groups
        )
        return replace(change, environment=self.environment, resolved=resolved)

    def locate_folder(self, path: str) -> Path:
        return store.real_path(self.project.directory / path)


@dataclass(frozen=True, kw_only=True)
class EnvironmentScope(Scope):
    """One environment and its own lock change. A project's files stay as they are."""

    environment: Environment
    own_lock: ResolvedLock
    host: Host | None = None  # the machine that it must suit, if that is not this one

    def plan(self, request: Request) -> Sequence[Plan]:
        target = self.own_lock.target
        request = replace(request, device=target.device, platforms=())
        return [make_plan(request, self.host or detect_host(), matrix_for(request))]

    def propose(self, edit: ProjectEdit, progress: Progress, *, upgrade: Upgrade = False) -> Change:
        old = self.own_lock
        check_upgrade_names(upgrade, self.locks)
        request = _edit_request(self.request, edit)
        plan = None
        if edit.tensorflow or edit.python:
            (plan,) = self.plan(replace(request, tensorflow=edit.tensorflow or str(old.target.tensorflow)))
            warn_once_each([plan], progress)
            warn_of_breaking_changes([old.target], [plan.target], progress)
        new = solve_changed_request(old, request, progress, host=self.host, upgrade=upgrade, plan=plan)
        this_platform = replace(old.lock, platforms=(old.platform_lock,))
        return Change(
            request=request,
            old_locks=[this_platform],
            new_locks=[replace(new.lock, platforms=(new.platform_lock,))],
            environment=self.environment,
            resolved=new,
        )

    def locate_folder(self, path: str) -> Path:
        return store.real_path((self.own_lock.project_dir or Path()) / path)

    def command_words(self, name: str) -> list[str]:
        return ["tfenv", name, "-n", str(store.get_name_or_prefix(self.environment))]


@contextmanager
def open_scope(project: Project | None, environment_name: str | None, progress: Progress) -> Iterator[Scope]:
    """Yield the project's scope, or else that of the named or newest environment. Other runs must wait."""
    if project:
        with _open_project(project, progress) as project_scope:
            yield project_scope
    else:
        with open_environment(choose_environment(environment_name, progress), progress) as environment_scope:
            yield environment_scope


@contextmanager
def open_environment(
    environment: Environment, progress: Progress, host: Host | None = None
) -> Iterator[EnvironmentScope]:
    """Yield the scope of one environment. Other runs must wait."""
    with changing(environment, progress) as current:
        check_is_ready(current)
        own_lock = ResolvedLock.from_environment(current)
        yield EnvironmentScope(
            label=f"the environment {current.name}",
            request=own_lock.lock.request,
            locks=[own_lock.lock],
            environment=current,
            owner_dir=_find_owner_dir(current),
            own_lock=own_lock,
            host=host,
        )


@contextmanager
def _open_project(project: Project, progress: Progress) -> Iterator[ProjectScope]:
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


def _find_owner_dir(environment: Environment) -> Path | None:
    """Return the folder of the environment's project, if it has one and that is still a project."""
    if environment.record.project is None:
        return None
    folder = Path(environment.record.project)
    return folder if find_project_file(folder) else None


def _edit_request(request: Request, edit: ProjectEdit) -> Request:
    """Do to an environment's own request what `edit_project` does to a project's file."""

    def edit_lines(
        lines: Sequence[str], name_of: Callable[[str], str], group: str | None = None
    ) -> list[str]:
        removed = edit.remove if edit.group in (None, group) else ()
        return [edit.replace_lines.get(line, line) for line in lines if name_of(line) not in removed]

    groups = [
        Group(group.name, tuple(edit_lines(group.packages, parse_requirement_name, group.name)))
        for group in request.groups
    ]
    edited = replace(
        request,
        tensorflow=edit.tensorflow or request.tensorflow,
        python=edit.python or request.python,
        packages=tuple(edit_lines(request.packages, parse_requirement_name)),
        conda_packages=tuple(edit_lines(request.conda_packages, parse_conda_name)),
        groups=tuple(groups),
        local_packages=tuple(local for local in request.local_packages if local.path not in edit.remove),
    )
    added = AddedPackages(
        tuple(edit.add_packages), tuple(edit.add_conda_packages), tuple(edit.add_local_packages)
    )
    return added.add_to(edited)
