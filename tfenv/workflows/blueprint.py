"""The lock that one environment is built from: read from a file, kept by a project, or solved now."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.lock.changes import describe_changes, staleness
from tfenv.lock.model import Lock, PlatformLock
from tfenv.lock.relocking import plan_like
from tfenv.lock.storage import for_platform, read_lock, render_lock
from tfenv.lock.workflow import make_locks, read_locks, standard_paths
from tfenv.plan.model import Plan
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.util.files import read_text
from tfenv.util.requirement_lines import merge_lines


@dataclass(frozen=True)
class Blueprint:
    lock: Lock
    text: str  # the copy that the environment keeps
    locked: PlatformLock  # this machine's part
    origin: str  # the digest of its packages before any extras
    extras: tuple[str, ...] = ()


def from_lock(lock: Lock, text: str | None = None) -> Blueprint:
    locked = for_platform(lock, current_platform())
    identities = sorted(f"{package.name} {package.sha256 or package.commit}" for package in locked.packages)
    origin = hashlib.sha256("\n".join(identities).encode()).hexdigest()
    return Blueprint(lock, text or render_lock(lock), locked, origin)


def from_file(path: Path) -> Blueprint:
    return from_lock(read_lock(path), read_text(path))


def from_plan(request: Request, plan: Plan, progress: Progress, previous: Lock | None = None) -> Blueprint:
    from tfenv.lock.solve import solve

    return from_lock(solve(request, (plan,), progress, previous=previous))


def with_extras(
    blueprint: Blueprint, lines: Sequence[str], progress: Progress, host: Host | None = None
) -> Blueprint:
    """Lock the same TensorFlow again with more packages. Every pin that still fits stays.

    If PyTorch or JAX moves the CUDA stack, the new one must suit `host`.
    """
    request = replace(blueprint.lock.request, packages=merge_lines(blueprint.lock.request.packages, lines))
    plan = plan_like(blueprint.locked, request, host)
    if plan.target != blueprint.locked.target:
        for reason in plan.framework_reasons:
            progress.note(reason)
        progress.note(f"The environment moves to CUDA {plan.target.cuda} and cuDNN {plan.target.cudnn}.")
    solved = from_plan(request, plan, progress, blueprint.lock)
    return replace(solved, origin=blueprint.origin, extras=merge_lines(blueprint.extras, lines))


def project_locks(directory: Path) -> dict[Path, Lock]:
    return read_locks(standard_paths(directory).values())


def lock_for_this_machine(locks: dict[Path, Lock]) -> tuple[Path, Lock] | None:
    platform = current_platform()
    fitting = (
        pair for pair in locks.items() if any(part.target.platform == platform for part in pair[1].platforms)
    )
    return next(fitting, None)


def from_project(
    request: Request, directory: Path, progress: Progress, *, offline: bool
) -> tuple[Blueprint, dict[Path, str]]:
    """The project's lock for this machine, and the lock files to write if it was missing or stale."""
    locks = project_locks(directory)
    fresh = {path: lock for path, lock in locks.items() if not staleness(lock, request)}
    if found := lock_for_this_machine(fresh):
        return from_lock(found[1], read_text(found[0])), {}
    if offline:
        raise BadRequest(
            "The project has no current lock for this machine, and locking needs the network",
            context="\n".join(line for lock in locks.values() for line in staleness(lock, request)),
            hint="On a connected machine, run `tfenv lock` and `tfenv cache fetch`.",
        )
    made = relock(request, directory, progress)
    if not (found := lock_for_this_machine(made)):
        raise BadRequest(
            f"The project does not list this machine's platform, {current_platform()}",
            hint=f'Add "{current_platform()}" to `platforms` in tfenv.toml.',
        )
    texts = {path: render_lock(lock) for path, lock in made.items()}
    return from_lock(found[1], texts[found[0]]), texts


def relock(request: Request, directory: Path, progress: Progress) -> dict[Path, Lock]:
    """A project's locks for this request. It reports what moved, and writes nothing."""
    before = project_locks(directory)
    made = make_locks(request, directory, progress)
    for path in made.keys() & before.keys():
        for line in describe_changes(before[path], made[path]):
            progress.note(line)
    return made
