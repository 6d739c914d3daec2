"""This module keeps the lock that each plan last gave, so that `--offline` needs no solve."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

from tfenv.cache.contents import SOLVED_LOCKS_FOLDER
from tfenv.errors import BadRequest
from tfenv.lock.model import Lock
from tfenv.lock.staleness import has_same_dates, has_same_packages
from tfenv.lock.storage import for_platform, lock_name, read_lock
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
    with suppress(OSError):
        write_atomically(_solved_lock_path(plan, as_of, request), text)


def find_lock_for_plan(plan: Plan, as_of: date | None, *, request: Request | None = None) -> Path | None:
    """Return the lock that exactly this plan and request last gave, if the cache has it."""
    path = _solved_lock_path(plan, as_of, request)
    return path if path.is_file() else None


def find_lock_for_request(request: Request, target: Target) -> Path | None:
    """Return the newest lock that this request gave under any plan.

    An earlier tfenv may have had other caps or recipes, and so have made another plan of the same request.
    """
    paths = (cache_dir() / SOLVED_LOCKS_FOLDER).glob(f"*.{lock_name(target.backend)}")
    newest_first = sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True)
    for path in newest_first:
        with suppress(BadRequest):  # it is damaged, or for another platform
            if _answers_request(read_lock(path), request, target):
                return path
    return None


def _answers_request(lock: Lock, request: Request, target: Target) -> bool:
    locked_target = for_platform(lock, target.platform).target
    # These three come from tfenv's data and from the machine, so the same request can give others.
    comparable_target = replace(locked_target, cuda=target.cuda, cudnn=target.cudnn, min_os=target.min_os)
    is_same_day = has_same_dates(lock.request, request)
    return comparable_target == target and is_same_day and has_same_packages(lock.request, request)


def _solved_lock_path(plan: Plan, as_of: date | None, request: Request | None) -> Path:
    """Return where a plan's lock is kept.

    The name is a hash of a `repr`, so any change to the types or the order below loses every kept lock.
    """
    # The machine that fetches need not have this one's glibc. The lock is checked against it later.
    target = plan.target.as_json() | {"min_os": None}
    inputs = (target, plan.conda_specs, plan.requirements, plan.caps, sorted(plan.packages), str(as_of))
    description = repr(inputs)
    if request and (request.conda_packages or request.groups or request.local_packages):
        description += repr((request.conda_packages, request.groups, request.local_packages))
    if plan.prefer_date:
        description += f" preferring {plan.prefer_date}"
    key = hashlib.sha256(description.encode()).hexdigest()[:_KEY_DIGITS]
    return cache_dir() / SOLVED_LOCKS_FOLDER / f"{key}.{lock_name(plan.target.backend)}"
