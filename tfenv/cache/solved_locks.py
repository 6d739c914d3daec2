"""The lock that each plan last gave, so that `--offline` can do without a solve."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.lock.changes import storable
from tfenv.lock.storage import for_platform, lock_name, read_lock
from tfenv.plan.model import Plan
from tfenv.request import Request
from tfenv.target import Target
from tfenv.util.files import write_atomically
from tfenv.util.paths import cache_dir

_FOLDER = "locks-v1"


def remember_lock(plan: Plan, as_of: date | None, text: str) -> None:
    with suppress(OSError):  # the environment does not depend on it
        write_atomically(_path(plan, as_of), text)


def remembered_lock(plan: Plan, as_of: date | None) -> Path | None:
    path = _path(plan, as_of)
    return path if path.is_file() else None


def remembered_for_request(request: Request, target: Target) -> Path | None:
    """Find the newest lock that this request gave under other caps or recipes, as an earlier tfenv had."""
    paths = (cache_dir() / _FOLDER).glob(f"*.{lock_name(target.backend)}")
    for path in sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True):
        with suppress(BadRequest):
            lock = read_lock(path)
            locked = for_platform(lock, target.platform).target
            is_alike = replace(locked, cuda=target.cuda, cudnn=target.cudnn, min_os=target.min_os) == target
            has_packages = set(lock.request.packages) == set(storable(request).packages)
            if is_alike and has_packages and lock.request.as_of == request.as_of:
                return path
    return None


def _path(plan: Plan, as_of: date | None) -> Path:
    # Not the oldest glibc: the machine that fetches need not have the same one, and the lock is checked.
    target = plan.target.as_json() | {"min_os": None}
    asked = (target, plan.conda_specs, plan.requirements, plan.caps, sorted(plan.packages), str(as_of))
    key = hashlib.sha256(repr(asked).encode()).hexdigest()[:32]
    return cache_dir() / _FOLDER / f"{key}.{lock_name(plan.target.backend)}"
