"""This module defines the lock that one environment is built from, and the ways to get one."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfenv import store
from tfenv.errors import BadRequest
from tfenv.host.detect import detect_host
from tfenv.host.model import Host
from tfenv.lock.model import Lock, PlatformLock, versions_by_name
from tfenv.lock.relocking import plan_for_locked_target
from tfenv.lock.storage import for_platform, read_lock, render_lock
from tfenv.plan.model import Plan
from tfenv.platforms import META_FOLDER, current_platform
from tfenv.progress import Progress
from tfenv.request import DEFAULT_GROUP, Request
from tfenv.store import Environment
from tfenv.target import Target
from tfenv.util.text import read_text
from tfenv.workflows.steps.added_packages import AddedPackages
from tfenv.workflows.steps.cpu_form import plan_cpu_form, select_team_platform, solve_cpu_form
from tfenv.workflows.steps.groups import choose_groups
from tfenv.workflows.steps.listed_packages import list_requested


@dataclass(frozen=True, kw_only=True)
class ResolvedLock:
    """This is a lock that is ready to be installed on this machine.

    Packages such as ipykernel can be added to one environment alone. `base_digest` does not change when
    they are, so `create` can tell whether an environment still matches the lock file that it came from.
    """

    lock: Lock
    text: str  # the lock file's text, of which the environment keeps a copy
    base_digest: str  # a hash of the packages to install, without the added ones
    groups: tuple[str, ...] = (DEFAULT_GROUP,)  # the groups to install, where the lock has them
    project_dir: Path | None = None  # the paths of the lock's local packages start from this folder
    added: AddedPackages = field(default_factory=AddedPackages)
    is_cpu_form: bool = False  # it was made from a project's lock; `base_digest` is then that lock's

    @property
    def platform_lock(self) -> PlatformLock:
        """What this machine installs: the part for its platform, with only the chosen groups."""
        return for_platform(self.lock, current_platform()).with_groups(self.groups)

    @property
    def target(self) -> Target:
        """The TensorFlow, Python and CUDA that this machine gets."""
        return for_platform(self.lock, current_platform()).target

    @property
    def package_names(self) -> set[str]:
        """The normalised name of every package that this machine installs, local ones included."""
        return {canonicalize_name(package.name) for package in self.platform_lock.packages} | self.local_names

    @property
    def local_names(self) -> set[str]:
        """The normalised name of every local package that this machine installs."""
        return {canonicalize_name(package.name) for package in self.platform_lock.local_packages}

    @property
    def local_base(self) -> str | None:
        """The folder that the local packages are installed from. None if no path of theirs is relative."""
        paths = [Path(package.path) for package in self.platform_lock.local_packages]
        if self.project_dir is None or all(path.is_absolute() for path in paths):
            return None
        return str(self.project_dir)

    @classmethod
    def from_lock(
        cls,
        lock: Lock,
        text: str | None = None,
        *,
        groups: tuple[str, ...] = (DEFAULT_GROUP,),
        project_dir: Path | None = None,
    ) -> "ResolvedLock":
        """Take this machine's part of a lock. `text` is the lock's file, if that is known already."""
        for_platform(lock, current_platform())  # it raises an error if the lock is for other machines
        return cls(
            lock=lock,
            text=text or render_lock(lock),
            base_digest=compute_digest(lock, groups),
            groups=groups,
            project_dir=store.real_path(project_dir) if project_dir else None,
        )

    @classmethod
    def from_file(cls, path: Path) -> "ResolvedLock":
        """Read a lock file, and take this machine's part of it."""
        return cls.from_lock(read_lock(path), read_text(path), project_dir=find_project_dir(path))

    @classmethod
    def from_environment(cls, environment: Environment) -> "ResolvedLock":
        """Read the lock that an environment was built from."""
        record = environment.record
        resolved = cls.from_lock(
            read_lock(environment.lockfile),
            read_text(environment.lockfile),
            groups=record.groups,
            project_dir=environment.project_dir,
        )
        added = AddedPackages.from_record(record)
        return replace(resolved, base_digest=record.base_digest, added=added, is_cpu_form=record.is_cpu_form)

    def with_groups(self, groups: tuple[str, ...]) -> "ResolvedLock":
        """Return the same lock with another choice of groups. Do this before any package is added."""
        return self.from_lock(self.lock, self.text, groups=groups, project_dir=self.project_dir)


def render_locks(locks: Mapping[Path, Lock]) -> dict[Path, str]:
    """Return the text to write to each lock file."""
    return {path: render_lock(lock) for path, lock in locks.items()}


def solve_changed_request(
    old: ResolvedLock,
    request: Request,
    progress: Progress,
    *,
    host: Host | None = None,
    upgrade: Collection[str] | bool = False,
    plan: Plan | None = None,
    other_locks: Sequence[Lock] = (),
) -> ResolvedLock:
    """Lock one environment again, for a changed copy of `old.lock.request`.

    Every version that still fits stays, except those that `upgrade` names. TensorFlow and Python stay too,
    unless a `plan` for others is given. PyTorch or JAX can change the CUDA stack, and the new one must suit
    the `host`. That is this machine, unless another is given.
    """
    from tfenv.lock.solve import solve  # the solvers are slow to import, and a lock file needs none

    keeps_versions = plan is None and _moves_only_added_packages(upgrade, old.added)
    plan = plan or _plan_same_target(old, request, host, progress)
    lock = solve(
        request,
        (plan,),
        progress,
        previous=old.lock,
        upgrade=upgrade,
        project_dir=old.project_dir,
        other_locks=other_locks,
    )
    new = ResolvedLock.from_lock(lock, groups=old.groups, project_dir=old.project_dir)

    old_request = old.lock.request
    new = replace(new, added=old.added.after_change(old_request, request), is_cpu_form=old.is_cpu_form)
    if keeps_versions and not old.added.takes_other_packages_away(old_request, request):
        return replace(new, base_digest=old.base_digest)
    return new


def solve_with_more_packages(
    old: ResolvedLock,
    packages: Sequence[str] | AddedPackages,
    progress: Progress,
    host: Host | None = None,
    *,
    other_locks: Sequence[Lock] = (),
) -> ResolvedLock:
    """Lock the same TensorFlow again with more packages. Every version that still fits stays."""
    more = packages if isinstance(packages, AddedPackages) else AddedPackages(tuple(packages))
    new = solve_changed_request(
        old, more.add_to(old.lock.request), progress, host=host, other_locks=other_locks
    )
    return replace(new, base_digest=old.base_digest, added=old.added.merge(more))


def list_readable_locks(environment: Environment | None) -> list[Lock]:
    """Return a list with the environment's lock. It is empty if there is none that can be read."""
    try:
        return [read_lock(environment.lockfile)] if environment else []
    except BadRequest:
        return []


def check_nothing_to_add_offline(resolved: ResolvedLock, packages: Sequence[str]) -> None:
    """Refuse requirements that the lock does not meet already, because solving needs the network."""
    versions = versions_by_name(resolved.platform_lock.packages)
    unmet = []
    for line in packages:
        requirement = Requirement(line)
        version = versions.get(canonicalize_name(requirement.name))
        if version is None or not requirement.specifier.contains(version, prereleases=True):
            unmet.append(line)
    if unmet:
        raise BadRequest(
            f"The lock lacks {', '.join(unmet)}, and tfenv cannot add packages without the network",
            hint="Leave `--offline` out, or leave `--jupyter` and `--spyder` out.",
        )


def follow_project_lock(
    environment: Environment, lock: Lock, text: str, progress: Progress, *, more_groups: Sequence[str] = ()
) -> ResolvedLock:
    """Return what a project's environment should hold, now that the project has this lock.

    The environment keeps its groups and the packages that were added to it alone. A CPU form stays one.
    """
    groups = choose_groups(lock.request, environment.record.groups, more=more_groups)
    if environment.record.is_cpu_form:
        plan = plan_cpu_form(lock, Host(current_platform()), allow_unsupported=True)
        resolved = resolve_cpu_form(lock, plan, groups, environment.project_dir, progress)
    else:
        resolved = ResolvedLock.from_lock(lock, text, groups=groups, project_dir=environment.project_dir)
    added = AddedPackages.from_record(environment.record).read_folders_again(progress)
    if added:
        return solve_with_more_packages(
            resolved, added, progress, other_locks=list_readable_locks(environment)
        )
    return resolved


def resolve_cpu_form(
    lock: Lock,
    plan: Plan,
    groups: tuple[str, ...],
    project_dir: Path | None,
    progress: Progress,
    *,
    offline: bool = False,
) -> ResolvedLock:
    """Return what the CPU environment of a project with this lock holds. `plan_cpu_form` makes the plan."""
    own_part = lock.find_platform(current_platform())
    if own_part and own_part.target.device == "cpu":
        cpu_lock, text = lock, None  # this platform has no GPU build, so there is nothing to leave out
    else:
        cpu_lock, text = solve_cpu_form(lock, plan, project_dir, progress, offline=offline)
    resolved = ResolvedLock.from_lock(cpu_lock, text, groups=groups, project_dir=project_dir)
    return replace(resolved, base_digest=compute_digest(lock, groups), is_cpu_form=True)


def find_project_dir(lock_file: Path) -> Path | None:
    """Return the folder that a lock file's relative paths start from."""
    folder = lock_file.absolute().parent
    environment = store.environment_at(folder.parent) if folder.name == META_FOLDER else None
    if environment is None:
        return folder
    try:
        return environment.project_dir  # the file is an environment's copy of a lock
    except BadRequest:
        return folder  # an environment with a damaged record is built again from this very file


def compute_digest(lock: Lock, groups: Sequence[str]) -> str:
    """Return a hash of the files and folders that this machine takes from a lock.

    Environments store it, so it must never change.
    """
    platform_lock = select_team_platform(lock).with_groups(groups)
    lines = [f"{package.name} {package.sha256 or package.commit}" for package in platform_lock.packages]
    for local in platform_lock.local_packages:
        lines.append(f"{local.name} {local.path} {local.fingerprint}")
    text = "\n".join(sorted(lines))
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _moves_only_added_packages(upgrade: Collection[str] | bool, added: AddedPackages) -> bool:
    if isinstance(upgrade, bool):
        return not upgrade
    return set(upgrade) <= {package.name for package in list_requested(added.add_to(Request()))}


def _plan_same_target(old: ResolvedLock, request: Request, host: Host | None, progress: Progress) -> Plan:
    """Plan the request for the old lock's TensorFlow and Python, and tell the user if CUDA must change."""
    if host is None and old.target.cuda:
        host = detect_host(on_message=progress.note)
    plan = plan_for_locked_target(old.platform_lock, request, host)
    if plan.target != old.target:
        for reason in plan.framework_reasons:
            progress.note(reason)
        progress.note(f"The environment changes to CUDA {plan.target.cuda} and cuDNN {plan.target.cudnn}.")
    return plan
