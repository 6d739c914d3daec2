"""How an environment that tfenv made differs from its own lock, and that lock's known faults."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from tfenv.diagnose.catalog import finding
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.evidence import listed
from tfenv.errors import BadRequest
from tfenv.lock.model import Package
from tfenv.store import Environment

_MOST_SHOWN = 12


@dataclass(frozen=True)
class Drift:
    changed: tuple[str, ...] = ()  # missing ones included
    added: tuple[str, ...] = ()
    unreadable: str = ""
    locked_names: frozenset[str] = frozenset()
    known_faults: tuple[str, ...] = ()  # of the lock itself
    update_advice: str = ""

    def findings(self, values: Mapping[str, str]) -> list[Finding]:
        evidence = {
            "lock-drift": listed(list(self.changed), _MOST_SHOWN, "\n"),
            "lock-drift/added": listed(list(self.added), _MOST_SHOWN),
            "lock-drift/unreadable": self.unreadable,
            "lock-outdated": "\n".join(self.known_faults),
        }
        values = {**values, "update": self.update_advice}
        return [finding(key, text, **values) for key, text in evidence.items() if text]


def read_drift(environment: Environment) -> Drift:
    # Slow to import, and `verify` calls this while the probe is already running.
    from tfenv.install.inventory import installed_packages
    from tfenv.lock.known_faults import known_faults
    from tfenv.lock.storage import for_platform, read_lock

    try:
        lock = read_lock(environment.lockfile)
        locked = for_platform(lock, environment.target.platform)
    except BadRequest as error:
        return Drift(unreadable=str(error))
    drift = compare(locked.packages, installed_packages(environment.prefix))
    faults = known_faults(locked, lock.request)
    if not faults:
        return drift
    from tfenv.lock.update_advice import advice_for_environment

    advice = advice_for_environment(environment, lock)
    return replace(drift, known_faults=tuple(faults), update_advice=advice)


def compare(locked: Sequence[Package], installed: Mapping[tuple[str, str], str]) -> Drift:
    have = {(kind, canonicalize_name(name)): version for (kind, name), version in installed.items()}
    changed = []
    for package in locked:
        version = have.get(("conda" if package.kind == "conda" else "pip", canonicalize_name(package.name)))
        if version is None:
            changed.append(f"{package.name} is gone; the lock has {package.version}")
        elif package.version and not _same(version, package.version):
            changed.append(f"{package.name} is {version}; the lock has {package.version}")
    names = frozenset(canonicalize_name(package.name) for package in locked)
    added = {f"{name} {version}" for (_, name), version in have.items() if name not in names}
    return Drift(tuple(changed), tuple(sorted(added)), locked_names=names)


def _same(one: str, other: str) -> bool:
    with suppress(InvalidVersion):
        return Version(one) == Version(other)
    return one == other
