"""This module keeps the lock that each plan last gave, so that `--offline` needs no solve."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

from tfenv.cache.contents import SOLVED_LOCKS_FOLDER
from tfenv.errors import BadRequest
from tfenv.lock.staleness import has_same_dates, has_same_packages
from tfenv.lock.storage import for_platform, lock_name, read_lock
from tfenv.lock.system_needs import with_needed_os
from tfenv.plan.model import Plan
from tfenv.request import Request
from tfenv.target import Target
from tfenv.util.files import write_atomically
from tfenv.util.paths import cache_dir

_KEY_DIGITS = 32


def remember_lock(plan: Plan, as_of: date | None, text: str, *, request: Request | None = None) -> None:
    """Keep the text of the lock that a plan gave, if the cache can be written to.

    The `request` gives what a plan lacks: the user's conda packages, groups and local folders.
    """
    # Each glibc or macOS has its own file, so that `create` does not replace a lock for older machines.
    system = f".{plan.target.min_os}" if plan.target.min_os else ""
    name = f"{_make_key(plan, as_of, request)}{system}.{lock_name(plan.target.backend)}"
    with suppress(OSError):
        write_atomically(cache_dir() / SOLVED_LOCKS_FOLDER / name, text)


def find_lock_for_plan(plan: Plan, as_of: date | None, *, request: Request | None = None) -> Path | None:
    """Return the lock that exactly this plan and request last gave, if the cache has it."""
    paths = _list_newest_first(f"{_make_key(plan, as_of, request)}*.{lock_name(plan.target.backend)}")
    return _choose_for_system(paths, plan.target)


def find_lock_for_request(request: Request, target: Target) -> Path | None:
    """Return the newest lock that this request gave under any plan.

    An earlier tfenv may have had other caps or recipes, and so have made another plan of the same request.
    """
    paths = _list_newest_first(f"*.{lock_name(target.backend)}")
    return _choose_for_system((path for path in paths if _answers_request(path, request, target)), target)


def _list_newest_first(pattern: str) -> list[Path]:
    paths = (cache_dir() / SOLVED_LOCKS_FOLDER).glob(pattern)
    return sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True)


def _choose_for_system(paths: Iterable[Path], target: Target) -> Path | None:
    """Return the first lock that runs on the target's glibc or macOS, or else the first of all."""
    first = None
    for path in paths:
        first = first or path
        with suppress(BadRequest):  # it is damaged
            needed = with_needed_os(for_platform(read_lock(path), target.platform)).min_os
            if needed is None or target.min_os is None or needed <= target.min_os:
                return path
    return first


def _answers_request(path: Path, request: Request, target: Target) -> bool:
    try:
        lock = read_lock(path)
        locked_target = for_platform(lock, target.platform).target
    except BadRequest:  # it is damaged, or for another platform
        return False
    # These three come from tfenv's data and from the machine, so the same request can give others.
    comparable_target = replace(locked_target, cuda=target.cuda, cudnn=target.cudnn, min_os=target.min_os)
    is_same_day = has_same_dates(lock.request, request)
    return comparable_target == target and is_same_day and has_same_packages(lock.request, request)


def _make_key(plan: Plan, as_of: date | None, request: Request | None) -> str:
    """Return the start of the file name of a plan's locks.

    It is a hash of a `repr`, so any change to the types or the order below loses every kept lock.
    """
    # The machine that fetches need not have this one's glibc. The lock is checked against it later.
    target = plan.target.as_json() | {"min_os": None}
    inputs = (target, plan.conda_specs, plan.requirements, plan.caps, sorted(plan.packages), str(as_of))
    description = repr(inputs)
    if request and (request.conda_packages or request.groups or request.local_packages):
        description += repr((request.conda_packages, request.groups, request.local_packages))
    if plan.prefer_date:
        description += f" preferring {plan.prefer_date}"
    return hashlib.sha256(description.encode()).hexdigest()[:_KEY_DIGITS]
