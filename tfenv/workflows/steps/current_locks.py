"""This module tells whether a project's lock answers a request, and finds the lock that this machine uses."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from tfenv.lock.model import Lock
from tfenv.lock.staleness import describe_staleness
from tfenv.project.model import Project
from tfenv.request import Request
from tfenv.util.spellings import standard_request
from tfenv.workflows.steps.lock_files import find_lock_for_this_machine, read_locks_in


def has_own_options(request: Request, project: Project | None) -> bool:
    """Tell whether the user asks for anything else than the project's file does."""
    default = replace(project.request if project else Request(), allow_unsupported=request.allow_unsupported)
    return standard_request(request) != standard_request(default)


def asks_for_cpu_form(request: Request, project: Project) -> bool:
    """Tell whether the request differs from the project's only in that it is for the CPU."""
    if request.device != "cpu" or project.request.device == "cpu":
        return False
    return not has_own_options(replace(request, device=project.request.device), project)


def describe_differences(lock: Lock, request: Request) -> list[str]:
    """Return a line for each way in which a project's lock is out of date."""
    # A project's file cannot hold this flag, and it changes no package of a lock that exists.
    return describe_staleness(lock, replace(request, allow_unsupported=lock.request.allow_unsupported))


def select_current_locks(locks: Mapping[Path, Lock], request: Request) -> dict[Path, Lock]:
    """Return those of a project's locks that were made for this request."""
    return {path: lock for path, lock in locks.items() if not describe_differences(lock, request)}


def choose_lock(locks: Mapping[Path, Lock], *, any_platform: bool) -> Path | None:
    """Return the path of the lock for this machine. With `any_platform`, take another if there is none."""
    path = find_lock_for_this_machine(locks)
    if path is None and any_platform:
        return next(iter(locks), None)
    return path


def find_current_lock(project: Project, *, any_platform: bool) -> Lock | None:
    """Return the project's lock for this machine, unless it is missing or out of date."""
    locks = select_current_locks(read_locks_in(project.directory), project.request)
    path = choose_lock(locks, any_platform=any_platform)
    return locks[path] if path else None
