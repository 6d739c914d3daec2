"""This module finds how an environment that tfenv made differs from its lock, and the lock's known faults."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from tfenv.diagnose.catalog import make_finding
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.wording import join_first
from tfenv.errors import BadRequest
from tfenv.lock.model import Package
from tfenv.store import Environment

_MOST_PACKAGES_SHOWN = 12


@dataclass(frozen=True)
class Drift:
    """How an environment compares with its lock. With the defaults, there is nothing to report."""

    changed: tuple[str, ...] = ()  # a line for each locked package that is gone or has another version
    added: tuple[str, ...] = ()  # the name and version of each package that is not in the lock
    lock_error: str = ""  # why the lock cannot be read
    locked_names: frozenset[str] = frozenset()
    known_faults: tuple[str, ...] = ()  # the faults that today's data finds in the lock itself
    update_advice: str = ""  # how to update a lock that has such faults


def read_drift(environment: Environment) -> Drift:
    """Compare an environment's packages with its lock, and look up the lock's known faults."""
    # These are slow to import, and `verify` calls this function while the probe is already running.
    from tfenv.install.inventory import read_installed_versions
    from tfenv.lock.known_faults import known_faults
    from tfenv.lock.storage import for_platform, read_lock

    try:
        lock = read_lock(environment.lockfile)
        platform_lock = for_platform(lock, environment.target.platform)
    except BadRequest as error:
        return Drift(lock_error=str(error))
    drift = compare_with_lock(platform_lock.packages, read_installed_versions(environment.prefix))
    faults = known_faults(platform_lock, lock.request)
    if not faults:
        return drift

    from tfenv.lock.update_advice import advice_for_environment  # slow to import, and seldom needed

    return replace(drift, known_faults=tuple(faults), update_advice=advice_for_environment(environment, lock))


def compare_with_lock(locked: Sequence[Package], installed: Mapping[tuple[str, str], str]) -> Drift:
    """Compare locked packages with the installed versions, whose keys are like `("pip", "numpy")`."""
    versions = {(tool, canonicalize_name(name)): version for (tool, name), version in installed.items()}
    changed = []
    for package in locked:
        tool = "conda" if package.kind == "conda" else "pip"
        version = versions.get((tool, canonicalize_name(package.name)))
        if version is None:
            changed.append(f"{package.name} is gone; the lock has {package.version}")
        elif package.version and not _is_same_version(version, package.version):
            changed.append(f"{package.name} is {version}; the lock has {package.version}")

    locked_names = frozenset(canonicalize_name(package.name) for package in locked)
    added = {f"{name} {version}" for (_, name), version in versions.items() if name not in locked_names}
    return Drift(changed=tuple(changed), added=tuple(sorted(added)), locked_names=locked_names)


def check_drift(drift: Drift, placeholders: Mapping[str, str]) -> list[Finding]:
    """Return a finding for each kind of drift that there is."""
    seen_by_key = {
        "lock-drift": join_first(drift.changed, _MOST_PACKAGES_SHOWN, separator="\n"),
        "lock-drift/added": join_first(drift.added, _MOST_PACKAGES_SHOWN),
        "lock-drift/unreadable": drift.lock_error,
        "lock-outdated": "\n".join(drift.known_faults),
    }
    values = {**placeholders, "update": drift.update_advice}
    return [make_finding(key, seen, **values) for key, seen in seen_by_key.items() if seen]


def _is_same_version(first: str, second: str) -> bool:
    try:
        return Version(first) == Version(second)
    except InvalidVersion:  # conda allows versions such as `9e`
        return first == second
