"""This module defines the lock that one environment is built from, and the ways to get one."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfenv.errors import BadRequest
from tfenv.host.detect import detect_host
from tfenv.host.model import Host
from tfenv.lock.model import Lock, PlatformLock, versions_by_name
from tfenv.lock.relocking import plan_for_locked_target
from tfenv.lock.storage import for_platform, read_lock, render_lock
from tfenv.plan.model import Plan
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.store import Environment
from tfenv.target import Target
from tfenv.util.requirement_lines import merge_requirements
from tfenv.util.text import read_text


@dataclass(frozen=True)
class ResolvedLock:
    """This is a lock that is ready to be installed on this machine.

    Packages such as ipykernel can be added to one environment alone. `base_digest` does not change when
    they are, so `create` can tell whether an environment still matches the lock file that it came from.
    """

    lock: Lock
    text: str  # the lock file's text, of which the environment keeps a copy
    platform_lock: PlatformLock  # the part for this machine's platform
    base_digest: str  # a hash of its packages, without the added ones
    added_packages: tuple[str, ...] = ()  # as requirement lines

    @property
    def target(self) -> Target:
        """The TensorFlow, Python and CUDA that this machine gets."""
        return self.platform_lock.target

    @classmethod
    def from_lock(cls, lock: Lock, text: str | None = None) -> "ResolvedLock":
        """Take this machine's part of a lock. `text` is the lock's file, if that is known already."""
        platform_lock = for_platform(lock, current_platform())
        return cls(lock, text or render_lock(lock), platform_lock, _digest(platform_lock))

    @classmethod
    def from_file(cls, path: Path) -> "ResolvedLock":
        """Read a lock file, and take this machine's part of it."""
        return cls.from_lock(read_lock(path), read_text(path))

    @classmethod
    def from_environment(cls, environment: Environment) -> "ResolvedLock":
        """Read the lock that an environment was built from."""
        record = environment.record
        return replace(
            cls.from_file(environment.lockfile),
            base_digest=record.base_digest,
            added_packages=record.added_packages,
        )


def render_locks(locks: Mapping[Path, Lock]) -> dict[Path, str]:
    """Return the text to write to each lock file."""
    return {path: render_lock(lock) for path, lock in locks.items()}


def solve_plan(request: Request, plan: Plan, progress: Progress, previous: Lock | None) -> ResolvedLock:
    """Choose every package for this machine's plan. The versions in `previous` stay where they still fit."""
    from tfenv.lock.solve import solve  # the solvers are slow to import, and a lock file needs none

    return ResolvedLock.from_lock(solve(request, (plan,), progress, previous=previous))


def solve_with_more_packages(
    old: ResolvedLock, packages: Sequence[str], progress: Progress, host: Host | None = None
) -> ResolvedLock:
    """Lock the same TensorFlow again with more packages. Every version that still fits stays.

    PyTorch or JAX can change the CUDA stack, and the new one must suit the `host`. That is this machine,
    unless another is given.
    """
    if host is None and old.target.cuda:
        host = detect_host(on_message=progress.note)
    request = replace(old.lock.request, packages=merge_requirements(old.lock.request.packages, packages))
    plan = plan_for_locked_target(old.platform_lock, request, host)
    if plan.target != old.target:
        for reason in plan.framework_reasons:
            progress.note(reason)
        progress.note(f"The environment moves to CUDA {plan.target.cuda} and cuDNN {plan.target.cudnn}.")
    new = solve_plan(request, plan, progress, previous=old.lock)
    return replace(
        new, base_digest=old.base_digest, added_packages=merge_requirements(old.added_packages, packages)
    )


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
            f"The lock lacks {', '.join(unmet)}, and `--offline` cannot add packages to it",
            hint="Run this command while connected, or leave `--jupyter` and `--spyder` out.",
        )


def follow_project_lock(environment: Environment, lock: Lock, text: str, progress: Progress) -> ResolvedLock:
    """Return what a project's environment should hold: the project's new lock, and its added packages."""
    resolved = ResolvedLock.from_lock(lock, text)
    if environment.record.added_packages:
        return solve_with_more_packages(resolved, environment.record.added_packages, progress)
    return resolved


def _digest(platform_lock: PlatformLock) -> str:
    """Return a hash of exactly these package files. Environments store it, so it must never change."""
    lines = sorted(f"{package.name} {package.sha256 or package.commit}" for package in platform_lock.packages)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
