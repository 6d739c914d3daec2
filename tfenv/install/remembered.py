"""The lock that each plan last gave, so that `--offline` can do without a solve."""

import hashlib
from contextlib import suppress
from datetime import date
from pathlib import Path

from tfenv.files import write_atomically
from tfenv.lock.storage import lock_name
from tfenv.paths import cache_dir
from tfenv.plan.model import Plan


def remember_lock(plan: Plan, as_of: date | None, text: str) -> None:
    with suppress(OSError):  # the environment does not depend on it
        write_atomically(_path(plan, as_of), text)


def remembered_lock(plan: Plan, as_of: date | None) -> Path | None:
    path = _path(plan, as_of)
    return path if path.is_file() else None


def _path(plan: Plan, as_of: date | None) -> Path:
    # Not the oldest glibc: the machine that fetches need not have the same one, and the lock is checked.
    target = plan.target.as_json() | {"min_os": None}
    asked = (target, plan.conda_specs, plan.requirements, plan.caps, sorted(plan.packages), str(as_of))
    key = hashlib.sha256(repr(asked).encode()).hexdigest()[:32]
    return cache_dir() / "locks-v1" / f"{key}.{lock_name(plan.target.backend)}"
