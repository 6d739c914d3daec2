"""This module reads which version of each Python package an environment's lock has."""

from tfenv.errors import BadRequest
from tfenv.lock.model import versions_by_name
from tfenv.lock.storage import for_platform, read_lock
from tfenv.store import Environment


def read_locked_versions(environment: Environment) -> dict[str, str]:
    """Return the versions by normalised name. There are none if the lock cannot be read."""
    try:
        locked = for_platform(read_lock(environment.lockfile), environment.target.platform)
    except BadRequest:
        return {}
    return versions_by_name(locked.with_groups(environment.record.groups).python_packages)
