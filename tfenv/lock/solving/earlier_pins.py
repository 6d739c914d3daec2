"""This module decides what a new solve keeps from the previous lock."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from packaging.utils import canonicalize_name

from tfenv.lock.cuda_contents import lacks_jaxlib
from tfenv.lock.model import Lock, Package, PlatformLock, versions_by_name
from tfenv.lock.solving.conda_python import python_distributions, wheel_name
from tfenv.lock.solving.local_folders import FolderRequirements
from tfenv.lock.staleness import normalize_requirement
from tfenv.network.credentials import without_credentials
from tfenv.plan.model import Plan
from tfenv.target import Target

# The `git+https://host/lab.git@main` of a requirement.
_GIT_ADDRESS = re.compile(r"git\+(?P<url>\w+://[^/]*/[^@#\s]*)(?P<revision>@[^#\s]*)?")
_SUBDIRECTORY = re.compile(r"subdirectory=([^&\s]*)")


@dataclass(frozen=True)
class EarlierPins:
    """The versions of Python packages that the resolver should keep where they still fit."""

    versions: Mapping[str, str] = field(default_factory=dict)
    same_stack: bool = False  # they were chosen for this very TensorFlow, Python and platform
    upgrading: Collection[str] = ()  # names that must get their newest version instead
    are_lowest: bool = False  # TensorFlow is not getting older, so no other package should


@dataclass(frozen=True)
class PreviousLock:
    """The lock that a solve replaces, if there is one, with the normalised names to upgrade."""

    lock: Lock | None
    upgrading: frozenset[str]

    def packages(self, platform: str) -> tuple[Package, ...]:
        platform_lock = self.lock.find_platform(platform) if self.lock else None
        return platform_lock.packages if platform_lock else ()

    def kept_packages(self, platform: str) -> list[Package]:
        """Return a platform's packages, except those that are being upgraded."""
        packages = self.packages(platform)
        return [package for package in packages if not self._is_upgrading(package)]

    def reuse_entries(self, packages: Sequence[Package], platform: str) -> list[Package]:
        """Give each unchanged file its previous entry, so that another mirror does not change the lock."""
        entries = {_file_identity(package): package for package in self.kept_packages(platform)}
        return [
            replace(entries.get(_file_identity(package), package), groups=package.groups)
            for package in packages
        ]

    def apply_to(
        self, plan: Plan, as_of: date | None, folders: Sequence[FolderRequirements]
    ) -> tuple[Plan, EarlierPins]:
        """Return the plan with its git packages at their locked commits, and the versions to keep."""
        if self.lock is None or not self.lock.platforms or self.lock.request.as_of != as_of:
            return plan, EarlierPins()
        if self.lock.request.effective_prefer_date != plan.prefer_date:
            return plan, EarlierPins()
        # A platform that is new to the lock follows the versions of the first one.
        platform_lock = self.lock.find_platform(plan.target.platform) or self.lock.platforms[0]
        pins = EarlierPins(
            versions=_python_versions(platform_lock, plan),
            same_stack=_is_same_stack(platform_lock.target, plan.target),
            upgrading=self.upgrading,
            are_lowest=plan.target.tensorflow >= platform_lock.target.tensorflow,
        )
        asked_before = set(map(normalize_requirement, _lines_asked_before(self.lock, folders)))
        lines = []
        for line in plan.packages:
            is_unchanged = normalize_requirement(line) in asked_before
            lines.append(self._at_locked_commit(line, platform_lock) if is_unchanged else line)
        return replace(plan, packages=tuple(lines)), pins

    def _is_upgrading(self, package: Package) -> bool:
        if package.kind == "conda" and wheel_name(package.name) in self.upgrading:
            return True
        return canonicalize_name(package.name) in self.upgrading

    def _at_locked_commit(self, line: str, platform_lock: PlatformLock) -> str:
        """Put the locked commit in place of a git requirement's branch, so that it does not move."""
        git = _GIT_ADDRESS.search(line)
        if not git:
            return line
        url = without_credentials(git["url"]).rstrip("/")
        named_folder = _SUBDIRECTORY.search(line)
        subdirectory = named_folder[1].strip("/") if named_folder else ""
        for package in platform_lock.python_packages:
            if not package.commit or package.name in self.upgrading:
                continue
            if package.url.rstrip("/") == url and package.subdirectory.strip("/") == subdirectory:
                before_revision, after_revision = line[: git.end("url")], line[git.end() :]
                return f"{before_revision}@{package.commit}{after_revision}"
        return line


def _lines_asked_before(lock: Lock, folders: Sequence[FolderRequirements]) -> list[str]:
    """Return the requirements that a lock was made from. Those of a folder count if it has not changed."""
    lines = list(lock.request.packages)
    for group in lock.request.groups:
        lines += group.packages
    fingerprints = {local.path: local.fingerprint for local in lock.request.local_packages}
    for requirements in folders:
        local = requirements.metadata.local
        if fingerprints.get(local.path) == local.fingerprint:
            lines += requirements.lines
    return lines


def _file_identity(package: Package) -> tuple[str, ...]:
    return package.qualified_name, package.filename, package.sha256, package.commit, package.subdirectory


def _is_same_stack(old: Target, new: Target) -> bool:
    return (old.tensorflow, old.python, old.platform) == (new.tensorflow, new.python, new.platform)


def _python_versions(platform_lock: PlatformLock, plan: Plan) -> dict[str, str]:
    """Return the version of everything that a lock installs into site-packages."""
    versions = {}
    if platform_lock.target.backend == "conda":
        versions = {
            name: package.version
            for name, package in python_distributions(platform_lock.conda_packages).items()
        }
    versions |= versions_by_name(platform_lock.python_packages)
    if lacks_jaxlib(versions, platform_lock.target, plan.packages):
        del versions["jax"]  # that JAX never ran, so its version is not worth keeping
    return versions
