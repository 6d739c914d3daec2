"""This module finds how an environment that tfenv made differs from its lock, and the lock's known faults."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import canonicalize_name

from tfenv.diagnose.catalog import make_finding
from tfenv.diagnose.dependencies import dependency_closure
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.installation import Installation
from tfenv.diagnose.wording import join_first
from tfenv.errors import BadRequest
from tfenv.store import Environment

_MOST_PACKAGES_SHOWN = 12
_MOST_FILES_SHOWN = 20


@dataclass(frozen=True)
class Drift:
    """How an environment compares with its lock. With the defaults, there is nothing to report."""

    changed: tuple[str, ...] = ()  # a line for each locked package that is missing or has another version
    added: tuple[str, ...] = ()  # the name and version of each package that is not in the lock
    add_commands: tuple[str, ...] = ()  # the commands that put those into the lock
    changed_files: tuple[str, ...] = ()  # a line for each file of a package that was edited or deleted
    lock_error: str = ""  # why the lock cannot be read
    locked_names: frozenset[str] = frozenset()
    known_faults: tuple[str, ...] = ()  # the faults that today's data finds in the lock itself
    update_advice: str = ""  # how to update a lock that has such faults

    @property
    def changed_by_name(self) -> dict[str, str]:
        """The lines of `changed`, by the normalised name of the package that each starts with."""
        return {canonicalize_name(line.split()[0]): line for line in self.changed}


def read_drift(
    environment: Environment, installation: Installation | None = None, *, with_files: bool = True
) -> Drift:
    """Compare an environment's packages and files with its lock, and look up the lock's known faults.

    The lock has every group of the project. The environment should hold only those in its record.
    With its `installation`, a package that only came along with a changed one does not count as added.
    Leaving out the files saves a look at each of them.
    """
    # These are slow to import, and `verify` calls this function while the probe is already running.
    from tfenv.diagnose.verify import lock_comparison
    from tfenv.install.inventory import read_installed_versions
    from tfenv.lock.known_faults import known_faults
    from tfenv.lock.storage import for_platform, read_lock

    try:
        lock = read_lock(environment.lockfile)
        whole_lock = for_platform(lock, environment.target.platform)
    except BadRequest as error:
        return Drift(lock_error=str(error))
    platform_lock = whole_lock.with_groups(environment.record.groups)
    installed = read_installed_versions(environment.prefix)
    changed = lock_comparison.describe_changed_packages(platform_lock.packages, installed)
    changed += lock_comparison.describe_changed_local_packages(environment, platform_lock)
    extras = lock_comparison.find_extra_packages(platform_lock, installed)
    replaced = lock_comparison.find_replaced_conda_packages(environment.prefix, extras)
    changed += lock_comparison.describe_replaced_packages(replaced)
    brought_along = find_brought_along(Drift(changed=tuple(changed)), installation)
    extras = [extra for extra in extras if extra not in replaced and extra.name not in brought_along]
    commands = lock_comparison.list_commands_to_keep(extras, environment, whole_lock) if extras else []
    drift = Drift(
        changed=tuple(changed),
        added=tuple(f"{extra.name} {extra.version}" for extra in extras),
        add_commands=tuple(commands),
        changed_files=_describe_changed_files(environment) if with_files else (),
        locked_names=frozenset(canonicalize_name(package.name) for package in platform_lock.packages),
    )
    faults = known_faults(platform_lock, lock.request)
    if not faults:
        return drift

    from tfenv.lock.update_advice import advice_for_environment  # slow to import, and seldom needed

    return replace(drift, known_faults=tuple(faults), update_advice=advice_for_environment(environment, lock))


def find_brought_along(drift: Drift, installation: Installation | None) -> set[str]:
    """Return all that the changed packages need. Once those are put back, nobody wants what they brought."""
    if installation is None:
        return set()
    return dependency_closure(installation, filter(None, map(installation.find, drift.changed_by_name)))


def check_drift(drift: Drift, placeholders: Mapping[str, str]) -> list[Finding]:
    """Return a finding for each kind of drift that there is."""
    seen_by_key = {
        "lock-drift": join_first(drift.changed, _MOST_PACKAGES_SHOWN, separator="\n"),
        "lock-drift/added": join_first(drift.added, _MOST_PACKAGES_SHOWN),
        "lock-drift/unreadable": drift.lock_error,
        "files-changed": join_first(drift.changed_files, _MOST_FILES_SHOWN, separator="\n"),
        "lock-outdated": "\n".join(drift.known_faults),
    }
    add_commands = " and ".join(f"`{command}`" for command in drift.add_commands)
    values = {**placeholders, "update": drift.update_advice, "add_commands": add_commands}
    return [make_finding(key, seen, **values) for key, seen in seen_by_key.items() if seen]


def _describe_changed_files(environment: Environment) -> tuple[str, ...]:
    """Name the edited files first, since one deleted folder can make thousands of missing ones."""
    from tfenv.install.changed_files import find_changed_files  # slow to import, like those of `read_drift`

    if not environment.is_ready:
        return ()
    files = sorted(find_changed_files(environment), key=lambda file: file.is_missing)
    return tuple(f"{Path(file.name)} {'is missing' if file.is_missing else 'has changed'}" for file in files)
