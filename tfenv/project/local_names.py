"""This module finds all of a project's local packages, so that no local name is looked up on an index."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.project.local_packages import (
    format_folder,
    identify_package,
    parse_entry,
    read_folder_tables,
)
from tfenv.project.sources import Sources
from tfenv.project.standard_tables import StandardTables
from tfenv.request import Group, LocalPackage, Request
from tfenv.util.requirement_lines import split_requirement

_EVERYONE = ""  # in place of the name of a group


def add_local_packages(
    request: Request, entries: Sequence[str], directory: Path, *, own_tables: StandardTables | None = None
) -> Request:
    """Return the request with the folders of `editable`, and with those that a dependency's source names.

    A line that names a local package leaves its list, and a line with another source gets that address.
    `own_tables` is the project file, if that is a pyproject.toml.

    A folder that is missing or broken has no fingerprint. Only locking or installing it fails, so that the
    user can still run the environment, or take the folder out of the project.
    """
    sources = None
    if own_tables is not None:
        sources = Sources(own_tables)
        sources.check_indexes()
    finder = _Finder(directory, own_tables)
    for entry in entries:
        finder.add(parse_entry(entry), _EVERYONE)

    lists = {_EVERYONE: request.packages} | {group.name: group.packages for group in request.groups}
    lists = {user: finder.follow_sources(lines, sources, user) for user, lines in lists.items()}
    # Only now is every local name known.
    lists = {user: finder.take_local_names(lines, user) for user, lines in lists.items()}
    finder.add_local_dependencies()
    lists = {user: finder.with_address_lines(lines, user) for user, lines in lists.items()}

    groups = tuple(Group(group.name, lists[group.name]) for group in request.groups)
    return replace(request, packages=lists[_EVERYONE], groups=groups, local_packages=finder.packages)


@dataclass
class _Found:
    """A local package, with what the finder has learnt of it so far."""

    package: LocalPackage
    users: set[str]  # the groups that need it, or `_EVERYONE`
    plain_lines: tuple[str, ...] = ()  # its requirements that have no source


class _Finder:
    """A collector of local packages, which follows each one's own dependencies to further folders.

    Each method takes a `user`, which is the name of the group that needs the package, or `_EVERYONE`.
    """

    def __init__(self, directory: Path, own_tables: StandardTables | None) -> None:
        self._directory = directory
        self._own_tables = own_tables
        self._found: dict[str, _Found] = {}  # by the real path of the folder
        self._address_lines: dict[str, list[str]] = defaultdict(list)  # by user

    @property
    def packages(self) -> tuple[LocalPackage, ...]:
        packages = []
        for found in self._found.values():
            groups = () if _EVERYONE in found.users else tuple(sorted(found.users))
            packages.append(replace(found.package, groups=groups))
        return tuple(packages)

    def add(self, package: LocalPackage, user: str) -> None:
        """Read a package's folder, and add it with every local package that its sources name."""
        folder = self._directory / package.path
        found = self._found.setdefault(os.path.realpath(folder), _Found(package, set()))
        extras = tuple(sorted({*found.package.extras, *package.extras}))
        if user in found.users and extras == found.package.extras:
            return
        found.users.add(user)
        found.package = replace(found.package, extras=extras)

        try:
            tables = self._read_tables(folder)
            name, fingerprint = identify_package(folder, tables)
            requirements = tables.read_dependencies(extras)
        except BadRequest:
            return
        found.package = replace(found.package, name=name or found.package.name, fingerprint=fingerprint)

        sources = Sources(tables)
        sources.check_indexes()
        for each_user in sorted(found.users):  # a new extra counts for the earlier users too
            lines = self.follow_sources(requirements, sources, each_user)
            found.plain_lines = tuple(line for line in lines if line in requirements)
            self._address_lines[each_user] += [line for line in lines if line not in requirements]

    def follow_sources(self, lines: Iterable[str], sources: Sources | None, user: str) -> tuple[str, ...]:
        """Return the lines with the addresses that their sources give. Add those that are folders."""
        followed = []
        for line in lines:
            parts = split_requirement(line)
            location = None if sources is None or parts.has_address else sources.locate(parts.name)
            if location is None:
                followed.append(line)
            elif isinstance(location, Path):
                path = format_folder(location, self._directory)
                self.add(LocalPackage(path, parts.name, parts.extras), user)
            else:
                followed.append(parts._replace(versions=f"@ {location}").line)
        return tuple(followed)

    def take_local_names(self, lines: Iterable[str], user: str) -> tuple[str, ...]:
        """Return the lines that name no local package. The extras of the others go to their packages."""
        remaining = []
        for line in lines:
            parts = split_requirement(line)
            namesakes = [package for package in self.packages if package.name == parts.name]
            if namesakes:
                self.add(replace(namesakes[0], extras=parts.extras), user)
            else:
                remaining.append(line)
        return tuple(remaining)

    def add_local_dependencies(self) -> None:
        """Give each user the local packages that its other local packages require by name alone."""
        before = None
        while before != self.packages:
            before = self.packages
            for found in list(self._found.values()):
                for user in sorted(found.users):
                    self.take_local_names(found.plain_lines, user)

    def with_address_lines(self, lines: Iterable[str], user: str) -> tuple[str, ...]:
        """Return the lines, and those for what the user's local packages need from git or from a URL."""
        return tuple(dict.fromkeys([*lines, *self._address_lines[user]]))

    def _read_tables(self, folder: Path) -> StandardTables:
        is_own_folder = os.path.realpath(folder) == os.path.realpath(self._directory)
        if self._own_tables is not None and is_own_folder:
            return self._own_tables  # it may hold an edit that is not saved yet
        return read_folder_tables(folder)
