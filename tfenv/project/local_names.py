"""This module finds all of a project's local packages, so that no local name is looked up on an index."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.project.local_packages import (
    format_folder,
    identify_package,
    read_folder_tables,
    split_folder_and_extras,
)
from tfenv.project.sources import Sources
from tfenv.project.standard_tables import StandardTables
from tfenv.request import Group, LocalPackage, Request
from tfenv.util.requirement_lines import split_requirement


def add_local_packages(
    request: Request, entries: Sequence[str], directory: Path, *, own_tables: StandardTables | None = None
) -> Request:
    """Return the request with the folders of `editable`, and with those that a dependency's source names.

    A line that names a local package leaves its list, and a line with another source gets that address.
    `own_tables` is the project file, if that is a pyproject.toml.

    A folder that is missing or broken has no fingerprint. Only locking or installing it fails, so that the
    user can still run the environment, or take the folder out of the project.
    """
    finder = _Finder(directory, own_tables)
    for entry in entries:
        finder.add(parse_entry(entry))

    sources = None
    if own_tables is not None:
        sources = Sources(own_tables)
        sources.check_indexes()
    packages = finder.follow_sources(request.packages, sources)
    groups = [Group(group.name, finder.follow_sources(group.packages, sources)) for group in request.groups]

    groups = [Group(group.name, finder.take_local_names(group.packages)) for group in groups]
    packages = finder.take_local_names(packages)
    packages = tuple(dict.fromkeys((*packages, *finder.address_lines)))
    return replace(request, packages=packages, groups=tuple(groups), local_packages=finder.packages)


def parse_entry(entry: str) -> LocalPackage:
    """Return the path and the extras in an item of `editable`. The folder is not read."""
    folder, extras = split_folder_and_extras(entry)
    path = os.path.expanduser(folder).replace("\\", "/")  # noqa: PTH111 - Path.expanduser raises on ~nobody
    return LocalPackage(posixpath.normpath(path), extras=extras)


class _Finder:
    """A collector of local packages, which follows each one's own dependencies to further folders."""

    def __init__(self, directory: Path, own_tables: StandardTables | None) -> None:
        self._directory = directory
        self._own_tables = own_tables
        self._packages: dict[str, LocalPackage] = {}  # by the real path of the folder
        self.address_lines: list[str] = []  # what the local packages need from git or from a URL

    @property
    def packages(self) -> tuple[LocalPackage, ...]:
        return tuple(self._packages.values())

    def add(self, package: LocalPackage) -> None:
        """Read a package's folder, and add it with every local package that it needs."""
        folder = self._directory / package.path
        key = os.path.realpath(folder)
        known = self._packages.get(key)
        if known is not None:
            if set(package.extras) <= set(known.extras):
                return
            package = replace(known, extras=tuple(sorted({*known.extras, *package.extras})))

        try:
            is_own_folder = self._own_tables is not None and key == os.path.realpath(self._directory)
            tables = self._own_tables if self._own_tables and is_own_folder else read_folder_tables(folder)
            name, fingerprint = identify_package(folder, tables)
            requirements = tables.read_dependencies(package.extras)
        except BadRequest:
            self._packages[key] = package
            return
        self._packages[key] = replace(package, name=name or package.name, fingerprint=fingerprint)

        sources = Sources(tables)
        sources.check_indexes()
        for line in self.follow_sources(requirements, sources):
            if line not in requirements:
                self.address_lines.append(line)

    def follow_sources(self, lines: Iterable[str], sources: Sources | None) -> tuple[str, ...]:
        """Return the lines with the addresses that their sources give. Add those that are folders."""
        followed = []
        for line in lines:
            parts = split_requirement(line)
            location = None if sources is None or parts.has_address else sources.locate(parts.name)
            if location is None:
                followed.append(line)
            elif isinstance(location, Path):
                self.add(LocalPackage(format_folder(location, self._directory), parts.name, parts.extras))
            else:
                followed.append(parts._replace(versions=f"@ {location}").line)
        return tuple(followed)

    def take_local_names(self, lines: Iterable[str]) -> tuple[str, ...]:
        """Return the lines that name no local package. The extras of the others go to their packages."""
        remaining = []
        for line in lines:
            parts = split_requirement(line)
            namesakes = [package for package in self.packages if package.name == parts.name]
            if namesakes:
                self.add(replace(namesakes[0], extras=parts.extras))
            else:
                remaining.append(line)
        return tuple(remaining)
