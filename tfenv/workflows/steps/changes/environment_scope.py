"""This module works out what an edit would change in one environment alone. It writes nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tfenv import store
from tfenv.errors import BadRequest
from tfenv.host.detect import detect_host
from tfenv.host.model import Host
from tfenv.lock.relocking import pin_request_to_os
from tfenv.matrix.new_releases import matrix_for
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_plan
from tfenv.progress import Progress
from tfenv.project.editing import ProjectEdit
from tfenv.project.file import find_project, find_project_file
from tfenv.request import Group, Request
from tfenv.store import Environment
from tfenv.util.requirement_lines import parse_conda_name, parse_requirement_name
from tfenv.workflows.steps.added_packages import AddedPackages
from tfenv.workflows.steps.breaking_changes import warn_of_breaking_changes
from tfenv.workflows.steps.changes.scope import Change, Scope
from tfenv.workflows.steps.environments import changing, check_is_ready, find_project_of
from tfenv.workflows.steps.listed_packages import list_requested
from tfenv.workflows.steps.resolved_lock import ResolvedLock, solve_changed_request, solve_with_more_packages
from tfenv.workflows.steps.team_locks import Upgrade, check_upgrade_names, warn_once_each


@dataclass(frozen=True, kw_only=True)
class EnvironmentScope(Scope):
    """One environment and its own lock change. A project's files stay as they are."""

    environment: Environment
    own_lock: ResolvedLock
    host: Host | None = None  # the machine that it must suit, if that is not this one

    def plan(self, request: Request) -> Sequence[Plan]:
        target = self.own_lock.target
        request = replace(request, device=target.device, platforms=())
        host, matrix = self.host or detect_host(), matrix_for(request)
        plan = make_plan(request, host, matrix)
        if not (target.min_os and plan.target.min_os and target.min_os < plan.target.min_os):
            return [plan]
        # The environment may also be used on older machines than this one.
        request = replace(request, tensorflow=f"=={plan.target.tensorflow}")
        try:
            return [make_plan(pin_request_to_os(request, target), host, matrix)]
        except BadRequest:  # this release needs a newer system, so ask for no more than it needs
            return [make_plan(request, host, matrix, portable=True)]

    def propose(self, edit: ProjectEdit, progress: Progress, *, upgrade: Upgrade = False) -> Change:
        old = self.own_lock
        check_upgrade_names(upgrade, self.request, self.locks)
        request = _edit_request(self.request, edit)
        plan = None
        if edit.tensorflow or edit.python:
            (plan,) = self.plan(replace(request, tensorflow=edit.tensorflow or str(old.target.tensorflow)))
            warn_once_each([plan], progress)
            warn_of_breaking_changes([old.target], [plan.target], progress)
        if _get_additions(edit):
            new = solve_with_more_packages(old, _get_additions(edit), progress, self.host)
        else:
            new = solve_changed_request(old, request, progress, host=self.host, upgrade=upgrade, plan=plan)
        if self._project_lists_any(edit.remove):
            # Its own line had replaced the project's. It now lacks that package, and `create` must see so.
            new = replace(new, base_digest=ResolvedLock.from_lock(new.lock, new.text).base_digest)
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

    def _project_lists_any(self, names: Sequence[str]) -> bool:
        project = find_project(self.owner_dir) if names and self.owner_dir else None
        return project is not None and any(listed.name in names for listed in list_requested(project.request))


@contextmanager
def open_environment(
    environment: Environment, progress: Progress, host: Host | None = None
) -> Iterator[EnvironmentScope]:
    """Yield the scope of one environment. Other runs must wait."""
    owner_dir = _find_owner_dir(environment, progress)
    with changing(environment, progress) as current:
        check_is_ready(current)
        own_lock = ResolvedLock.from_environment(current)
        yield EnvironmentScope(
            label=f"the environment {current.name}",
            request=own_lock.lock.request,
            locks=[own_lock.lock],
            environment=current,
            owner_dir=owner_dir,
            own_lock=own_lock,
            host=host,
        )


def _find_owner_dir(environment: Environment, progress: Progress) -> Path | None:
    """Return the folder of the environment's project, if it has one and that is still a project."""
    folder = find_project_of(environment, progress)
    return folder if folder and find_project_file(folder) else None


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
        prefer_date=None if edit.remove_prefer_date else request.prefer_date,
        packages=tuple(edit_lines(request.packages, parse_requirement_name)),
        conda_packages=tuple(edit_lines(request.conda_packages, parse_conda_name)),
        groups=tuple(groups),
        local_packages=tuple(local for local in request.local_packages if local.path not in edit.remove),
    )
    return _get_additions(edit).add_to(edited)


def _get_additions(edit: ProjectEdit) -> AddedPackages:
    return AddedPackages(
        tuple(edit.add_packages), tuple(edit.add_conda_packages), tuple(edit.add_local_packages)
    )
