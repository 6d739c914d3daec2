"""This module reads when each release of a package came out, and picks the one that suits a day."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from packaging.specifiers import SpecifierSet
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from tfenv.lock.wheel_tags import wheel_rank
from tfenv.network.settings import NetworkSettings
from tfenv.network.uv import default_index
from tfenv.target import Target

if TYPE_CHECKING:
    from tfenv.network.index_pages import IndexFile

_PARALLEL_REQUESTS = 8
_RETRIES = 3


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
        """Return a package's files on every index. An index that does not answer adds none."""
        from tfenv.network.index_pages import read_index_page  # requests is slow to import

        if name not in self._files:
            files: list[IndexFile] = []
            with self.settings.open_session(retries=_RETRIES) as session:
                for index in (*self.settings.extra_indexes, self.settings.index or default_index()):
                    with suppress(OSError, ValueError):
                        files += read_index_page(session, index, name)
            self._files[name] = files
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
        version = _parse_version(file.filename)
        if version is not None:
            files_by_version[version].append(file)

    releases = []
    is_compiled = False
    for version in sorted(files_by_version, reverse=True):
        own_files = files_by_version[version]
        wheels = [file for file in own_files if file.filename.endswith(".whl")]
        if wheels:  # a release with no wheel is taken to be like the next one that has some
            is_compiled = not any(wheel.filename.endswith("-any.whl") for wheel in wheels)
        wheel_day = _first_day(wheel for wheel in wheels if wheel_rank(wheel.filename, target) is not None)
        source_day = _first_day(file for file in own_files if not file.filename.endswith(".whl"))
        if wheel_day or source_day:
            published = _first_day(own_files) or date.min
            is_yanked = all(file.yanked for file in own_files)
            releases.append(Release(version, published, wheel_day, source_day, is_compiled, is_yanked))
    return releases[::-1]


def _first_day(files: Iterable["IndexFile"]) -> date | None:
    return min((file.uploaded or date.min for file in files), default=None)


def _parse_version(filename: str) -> Version | None:
    try:
        if filename.endswith(".whl"):
            return parse_wheel_filename(filename)[1]
        return parse_sdist_filename(filename)[1]
    except ValueError:  # an egg or a Windows installer
        return None
