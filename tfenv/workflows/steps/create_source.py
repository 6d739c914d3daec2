"""This module defines the sources that `create` builds from: a request, a lock, or the CPU form of a lock.

Each has a plan to show to the user, can produce the lock to install, and can tell whether an existing
environment is already what was asked for. `choose_source` picks one.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfenv.cache.solved_locks import find_lock_for_plan, find_lock_for_request, remember_lock
from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.install.editables import folder_of
from tfenv.lock.model import Lock, PlatformLock
from tfenv.lock.staleness import describe_staleness, has_same_dates, normalize_requirement, was_asked_for
from tfenv.lock.storage import read_lock, read_lock_for_request
from tfenv.lock.system_needs import with_needed_os
from tfenv.lock.update_advice import advice_for_file, advice_for_project
from tfenv.matrix import load_matrix
from tfenv.matrix.frameworks import FRAMEWORK_TITLES
from tfenv.matrix.new_releases import matrix_for
from tfenv.plan.hardware.system import requested_os
from tfenv.plan.locked_target import review_target
from tfenv.plan.model import Origins, Plan
from tfenv.plan.planner import make_plan
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.project.model import Project
from tfenv.request import DEFAULT_GROUP, LocalPackage, Request
from tfenv.store import Environment, ProjectCode
from tfenv.workflows.steps.added_packages import AddedPackages
from tfenv.workflows.steps.cpu_form import CPU_FORM_REASON, describe_other_versions
from tfenv.workflows.steps.lock_files import find_lock_for_this_machine, read_locks_in
from tfenv.workflows.steps.resolved_lock import (
    ResolvedLock,
    check_nothing_to_add_offline,
    compute_digest,
    list_readable_locks,
    resolve_cpu_form,
    solve_with_more_packages,
)
from tfenv.workflows.steps.warnings import warn_of_known_faults


@dataclass(frozen=True, kw_only=True)
class CreateSource(ABC):
    """This is what `create` was asked to build."""

    request: Request
    plan: Plan
    host: Host
    offline: bool
    groups: tuple[str, ...] = (DEFAULT_GROUP,)  # those of the request's groups that are to be installed
    project: Project | None = None  # the project that the environment will belong to
    project_code: ProjectCode | None = None  # what `--from` read
    replaced: Environment | None = None  # the environment that is in the folder now
    # The text of the project's new lock files, which are not on disk yet.
    new_lock_files: Mapping[Path, str] = field(default_factory=dict)

    @property
    def shown_plan(self) -> Plan:
        """The plan as the user should see it."""
        return self.plan

    @abstractmethod
    def get_lock(self, added: AddedPackages, progress: Progress) -> ResolvedLock:
        """Return the lock to install, with these packages added to it. This may run the solvers."""

    @abstractmethod
    def is_satisfied_by(self, environment: Environment) -> bool:
        """Tell whether an existing environment is already what was asked for."""

    def _add_packages(self, resolved: ResolvedLock, added: AddedPackages, progress: Progress) -> ResolvedLock:
        if not added:
            return resolved
        if self.offline:
            check_nothing_to_add_offline(resolved, added.packages)
            return replace(resolved, added=added)
        return solve_with_more_packages(
            resolved, added, progress, self.host, other_locks=list_readable_locks(self.replaced)
        )


@dataclass(frozen=True, kw_only=True)
class RequestSource(CreateSource):
    """The user's options describe the environment, so its packages have yet to be chosen."""

    # The versions in this project's lock are preferred, but the environment does not belong to it.
    nearby_project: Project | None

    @property
    def _project_dir(self) -> Path | None:
        return self.nearby_project.directory if self.nearby_project else None

    def get_lock(self, added: AddedPackages, progress: Progress) -> ResolvedLock:
        """Solve the plan. With no network, take the lock that the cache kept from an earlier solve."""
        request = added.add_to(self.request)
        plan = plan_for_this_machine(request, self.host, offline=self.offline) if added else self.plan
        if self.offline:
            resolved = self._read_cached_lock(request, plan)
            advice = "Run this command again with `--force`, without `--offline`."
            warn_of_known_faults("The lock in the cache", resolved, lambda: advice, progress)
        else:
            resolved = self._solve(request, plan, progress)
            remember_lock(plan, request.as_of, resolved.text, request=request)
        return replace(resolved, added=added)

    def is_satisfied_by(self, environment: Environment) -> bool:
        """Tell whether the environment has the planned versions and every package that was asked for."""
        lock = read_lock(environment.lockfile)
        asked, locked = self.request, lock.request
        asked_folders = _describe_folders(asked.local_packages, self._project_dir)
        locked_folders = _describe_folders(locked.local_packages, environment.project_dir)
        return (
            was_asked_for(lock, asked.packages)
            and set(asked.conda_packages) <= set(locked.conda_packages)
            and asked_folders <= locked_folders
            and self.groups == environment.record.groups
            and _lines_in_groups(asked, self.groups) <= _lines_in_groups(locked, self.groups)
            and has_same_dates(asked, locked)
            and self._has_planned_target(lock)
        )

    def _solve(self, request: Request, plan: Plan, progress: Progress) -> ResolvedLock:
        from tfenv.lock.solve import solve  # the solvers are slow to import, and a lock file needs none

        nearby_locks = read_locks_in(self._project_dir) if self._project_dir else {}
        lock = solve(
            request,
            (plan,),
            progress,
            previous=self._choose_nearby_lock(nearby_locks),
            project_dir=self._project_dir,
            other_locks=[*list_readable_locks(self.replaced), *nearby_locks.values()],
        )
        return ResolvedLock.from_lock(lock, groups=self.groups, project_dir=self._project_dir)

    def _has_planned_target(self, lock: Lock) -> bool:
        planned = self.plan.target
        for platform_lock in lock.platforms:
            target = platform_lock.target
            # Beside PyTorch or JAX, the solver may have chosen another CUDA and cuDNN than the plan did.
            if any(package.name in FRAMEWORK_TITLES for package in platform_lock.python_packages):
                target = replace(target, cuda=planned.cuda, cudnn=planned.cudnn)
            if self._runs_on_planned_system(platform_lock):
                target = replace(target, min_os=planned.min_os)
            if target == planned:
                return True
        return False

    def _runs_on_planned_system(self, platform_lock: PlatformLock) -> bool:
        """Tell whether packages that were chosen for another glibc or macOS will do.

        They will if they run on the planned one, unless the user named a version.
        """
        planned = self.plan.target
        if requested_os(self.request, planned.platform):
            return False
        needed = with_needed_os(platform_lock).min_os
        return needed is None or planned.min_os is None or needed <= planned.min_os

    def _read_cached_lock(self, request: Request, plan: Plan) -> ResolvedLock:
        path = find_lock_for_plan(plan, request.as_of, request=request)
        path = path or find_lock_for_request(request, plan.target)
        if path is None:
            raise BadRequest(
                "`--offline` needs a lock, and the cache has none for these options",
                hint="While you are connected, run `tfenv cache fetch` with the same options.",
            )
        lock, text = read_lock_for_request(path, request)
        resolved = ResolvedLock.from_lock(lock, text, groups=self.groups, project_dir=self._project_dir)
        target = with_needed_os(resolved.platform_lock)
        review_target(target, self.host, load_matrix(), allow_unsupported=request.allow_unsupported)
        return resolved

    def _choose_nearby_lock(self, locks: Mapping[Path, Lock]) -> Lock | None:
        """Return the nearby project's lock, if that is for the same TensorFlow."""
        path = find_lock_for_this_machine(locks)
        if path and locks[path].platforms[0].target.tensorflow == self.plan.target.tensorflow:
            return locks[path]
        return None


@dataclass(frozen=True, kw_only=True)
class LockSource(CreateSource):
    """A lock has already chosen every package: the file that `--lock` names, or else the project's."""

    resolved: ResolvedLock
    outside_file: Path | None = None  # the lock file, unless it is the project's own

    def get_lock(self, added: AddedPackages, progress: Progress) -> ResolvedLock:
        """Return the lock, even if it has a known fault, because its team relies on it."""
        resolved = self.resolved.with_groups(self.groups)
        name = str(self.outside_file) if self.outside_file else "The project's lock"
        warn_of_known_faults(name, resolved, self._update_advice, progress)
        return self._add_packages(resolved, added, progress)

    def is_satisfied_by(self, environment: Environment) -> bool:
        """Tell whether the environment was built from the same packages as the lock has."""
        record = environment.record
        if environment.has_code_from_elsewhere(self.resolved.project_dir):
            return False
        has_same_packages = record.base_digest == self.resolved.with_groups(self.groups).base_digest
        return not record.is_cpu_form and has_same_packages and record.groups == self.groups

    def _update_advice(self) -> str:
        lock = self.resolved.lock
        return advice_for_file(self.outside_file, lock) if self.outside_file else advice_for_project(lock)


@dataclass(frozen=True, kw_only=True)
class CpuFormSource(CreateSource):
    """The project's lock has chosen every version, and the environment leaves out what is for the GPU."""

    project: Project
    project_lock: Lock

    @property
    def shown_plan(self) -> Plan:
        """The plan, with the lock as its only reason."""
        return replace(self.plan, reasons=(CPU_FORM_REASON,))

    def get_lock(self, added: AddedPackages, progress: Progress) -> ResolvedLock:
        """Solve for the CPU, with the versions of the project's lock."""
        resolved = resolve_cpu_form(
            self.project_lock, self.plan, self.groups, self.project.directory, progress, offline=self.offline
        )
        warn_of_known_faults("The project's lock", resolved, self._update_advice, progress)
        return self._add_packages(resolved, added, progress)

    def is_satisfied_by(self, environment: Environment) -> bool:
        """Tell whether the environment is the CPU form of this very lock, or else an earlier release's."""
        record = environment.record
        if record.project is None:
            return self._was_made_for_request(environment)
        if environment.has_code_from_elsewhere(self.project.directory):
            return False
        has_same_packages = record.base_digest == self.digest
        return record.is_cpu_form and has_same_packages and record.groups == self.groups

    @property
    def digest(self) -> str:
        """The `base_digest` of an environment that is built from this source."""
        return compute_digest(self.project_lock, self.groups)

    def can_adopt(self, environment: Environment) -> bool:
        """Tell whether an environment of no project already holds just what this source would install."""
        if not self._was_made_for_request(environment):
            return False
        return not describe_other_versions(self.project_lock, read_lock(environment.lockfile))

    def _was_made_for_request(self, environment: Environment) -> bool:
        """Tell whether an environment of no project answers the request, with whatever versions.

        Earlier releases of tfenv made such an environment for `create --device cpu` in a project.
        """
        if environment.record.project or not environment.is_ready or environment.record.groups != self.groups:
            return False
        try:
            own = ResolvedLock.from_environment(environment)
        except BadRequest:
            return False
        return (
            replace(own.target, min_os=self.plan.target.min_os) == self.plan.target
            and not self.request.local_packages
            and not describe_staleness(own.lock, own.added.add_to(self.request))
        )

    def _update_advice(self) -> str:
        return advice_for_project(self.project_lock)


def plan_for_this_machine(
    request: Request, host: Host, *, offline: bool, origins: Origins | None = None
) -> Plan:
    """Plan a request, and refuse it if it names another platform."""
    plan = make_plan(request, host, matrix_for(request, offline=offline), origins=origins)
    if plan.target.platform != current_platform():
        raise BadRequest(
            f"An environment for {plan.target.platform} cannot be built on {current_platform()}",
            hint=f"Leave `--platform` out, or run `tfenv lock --platform {plan.target.platform}`.",
        )
    return plan


def _describe_folders(packages: tuple[LocalPackage, ...], project_dir: Path | None) -> set[LocalPackage]:
    """Return the local packages with absolute paths, so that those of two requests can be compared."""
    return {replace(one, path=str(folder_of(one, project_dir))) for one in packages}


def _lines_in_groups(request: Request, names: tuple[str, ...]) -> set[str]:
    lines: set[str] = set()
    for group in request.groups:
        if group.name in names:
            lines.update(normalize_requirement(line) for line in group.packages)
    return lines
