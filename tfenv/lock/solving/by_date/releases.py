"""This module reads when each release of a package came out, and picks the one that suits a day."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import TYPE_CHECKING

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from tfenv.lock.wheel_tags import wheel_rank
from tfenv.network.settings import NetworkSettings
from tfenv.target import Target

if TYPE_CHECKING:
    from tfenv.network.index_pages import IndexFile

_PARALLEL_REQUESTS = 8


@dataclass(frozen=True)
class Release:
    """One version of a package, as one target sees it. A file with no upload time counts as very old."""

    version: Version
    published: date  # the day of its first file
    wheel_day: date | None  # the day of its first wheel for the target
    source_day: date | None
    is_compiled: bool  # it has code for one kind of machine, as far as the names of wheels show
    is_yanked: bool = False  # its authors have withdrawn it, so only an exact pin gets it

    @property
    def needs_compiler(self) -> bool:
        return self.wheel_day is None and self.is_compiled

    @property
    def ready(self) -> date:
        """The first day on which the target could install it in the best way."""
        return self.wheel_day or self.source_day or self.published


class ReleaseIndex:
    """The releases on the user's package indexes. Each page is fetched once."""

    def __init__(self, settings: NetworkSettings) -> None:
        self.settings = settings
        self._files: dict[str, list[IndexFile]] = {}
        self._releases: dict[tuple[str, Target], list[Release]] = {}

    def fetch(self, names: Iterable[str]) -> None:
        """Fetch these packages' pages side by side, so that asking for each does not wait."""
        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            list(pool.map(self.list_files, set(names)))

    def list_files(self, name: str) -> list["IndexFile"]:
        """Return a package's files. There are none if no index answers."""
        from tfenv.network.index_pages import list_package_files  # requests is slow to import

        if name not in self._files:
            self._files[name] = list_package_files(name, self.settings)
        return self._files[name]

    def list_releases(self, name: str, target: Target, allowed: SpecifierSet | None = None) -> list[Release]:
        """Return the allowed releases that the target can install or build, lowest version first."""
        if (name, target) not in self._releases:
            self._releases[name, target] = _group_releases(self.list_files(name), target)
        releases = self._releases[name, target]
        allowed = allowed or SpecifierSet()
        if not any(clause.operator == "==" and "*" not in clause.version for clause in allowed):
            releases = [release for release in releases if not release.is_yanked]
        versions = set(allowed.filter(release.version for release in releases))
        # A bound such as `>=2.8.0rc0` allows pre-releases, but a final release is the better choice.
        versions = {version for version in versions if not version.is_prerelease} or versions
        return [release for release in releases if release.version in versions]


def choose_release(releases: Sequence[Release], day: date) -> Release | None:
    """Return the newest release of that day, or else the earliest later one. Avoid one that must compile."""
    wheels_or_plain = [release for release in releases if not release.needs_compiler]
    of_the_day = [release for release in releases if release.published <= day]
    if of_the_day and not of_the_day[-1].needs_compiler:
        return of_the_day[-1]
    # An old release with no wheel for anyone only looks like plain Python.
    older_wheels = [release for release in of_the_day if release.wheel_day]
    if older_wheels:
        return older_wheels[-1]
    later = [release for release in wheels_or_plain if release.published > day]
    if later:
        return min(later, key=lambda release: release.ready)
    if of_the_day:
        return of_the_day[-1]
    return min(releases, key=lambda release: release.ready, default=None)


def _group_releases(files: Sequence["IndexFile"], target: Target) -> list[Release]:
    files_by_version: dict[Version, list[IndexFile]] = defaultdict(list)
    for file in files:
        version = file.version
        if version is not None and allows_python(file.requires_python, target.python):
            files_by_version[version].append(file)

    releases = []
    is_compiled = False
    for version in sorted(files_by_version, reverse=True):
        own_files = files_by_version[version]
        wheels = [file for file in own_files if file.is_wheel]
        if wheels:  # a release with no wheel is taken to be like the next one that has some
            is_compiled = not any(wheel.filename.endswith("-any.whl") for wheel in wheels)
        wheel_day = _first_day(wheel for wheel in wheels if wheel_rank(wheel.filename, target) is not None)
        source_day = _first_day(file for file in own_files if not file.is_wheel)
        if wheel_day or source_day:
            published = _first_day(own_files) or date.min
            is_yanked = all(file.yanked for file in own_files)
            releases.append(Release(version, published, wheel_day, source_day, is_compiled, is_yanked))
    return releases[::-1]


def _first_day(files: Iterable["IndexFile"]) -> date | None:
    return min((file.uploaded or date.min for file in files), default=None)


@cache
def allows_python(requires_python: str, python: Version) -> bool:
    """Tell whether a file's `Requires-Python` allows this series of Python."""
    try:
        return f"{python}.99" in SpecifierSet(requires_python)  # the series' last patch
    except InvalidSpecifier:  # installers ignore one that they cannot read
        return True
