"""This module reads Poetry's lock, poetry.lock, in each of its formats.

The oldest give each package a `category`, and the newest give it `groups` and `markers`. Those between give
neither, so the pyproject.toml beside the lock has to show which packages the project itself asks for.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion

from tfenv.errors import BadRequest
from tfenv.importer.dependency import ANY_VERSION, Dependency
from tfenv.importer.model import DependencyFile
from tfenv.importer.readers.documents import INVALID_FILE_HINT, as_strings, lookup, table_items
from tfenv.importer.readers.includes import is_inside
from tfenv.importer.readers.lock_graph import MAIN_GROUP, Link, find_positions, name_of, select_packages
from tfenv.importer.readers.locks import pin_package
from tfenv.importer.readers.pyproject_toml import read_own_name, read_pyproject_toml
from tfenv.importer.syntax.pip import parse_pip_requirement
from tfenv.importer.syntax.tables import parse_python_range, parse_table_dependency
from tfenv.util.documents import get_list, read_toml
from tfenv.util.requirement_lines import build_git_url, normalize_name


def read_poetry_lock(path: Path, document: Any, root: Path) -> DependencyFile:
    """Return the Python and the packages in a parsed poetry.lock. Extras and groups are optional."""
    packages = lookup(document, "package")
    if not isinstance(packages, list):
        raise BadRequest(f"{path} has no list of `package` tables", hint=INVALID_FILE_HINT)
    python = str(lookup(document, "metadata", "python-versions") or "*")
    lines = []
    if python != "*":
        lines.append(parse_python_range(python, original_text=f'python-versions = "{python}"'))
    pythons = lines[0].specifier if lines else ANY_VERSION

    own_name, own_requirements = _read_project_file(path.with_name("pyproject.toml"), root)
    dependencies = [_read_package(package) for package in packages]
    if all(lookup(package, "groups") for package in packages):
        lines += select_packages(dependencies, {}, _list_stated_groups(packages), pythons)
    else:
        graph = _Graph(packages)
        lines += select_packages(dependencies, graph.links, graph.list_groups(own_requirements), pythons)
    return DependencyFile(path, tuple(lines), own_name=own_name)


class _Graph:
    """The links between the packages of a poetry.lock."""

    def __init__(self, packages: list[Any]) -> None:
        self._packages = packages
        self._positions = find_positions(packages)
        self.links = {
            (position, ""): list(self._find_links(_list_requirements(package)))
            for position, package in enumerate(packages)
        }

    def list_groups(self, own_requirements: Iterable[Dependency]) -> dict[str, list[Link]]:
        """Return the project's links by group. A package that nothing needs must be one of its own."""
        groups: dict[str, list[Link]] = {}
        for requirement in own_requirements:
            groups.setdefault(requirement.optional_group, []).extend(self._find_links([requirement]))
        needed = {link.position for links in groups.values() for link in links}
        if not needed:
            return _list_stated_groups(self._packages, left_out=self._list_indirect_packages())
        needed |= {link.position for links in self.links.values() for link in links}
        for group, links in _list_stated_groups(self._packages).items():
            groups.setdefault(group, []).extend(link for link in links if link.position not in needed)
        return groups

    def _list_indirect_packages(self) -> set[int]:
        """Return the packages that can be reached from those that nothing needs.

        Two packages that need only each other are not among them, so they count as the project's own.
        """
        needed = {link.position for links in self.links.values() for link in links}
        pending = list(set(range(len(self._packages))) - needed)
        reached = set()
        while pending:
            for link in self.links[pending.pop(), ""]:
                if link.position not in reached:
                    reached.add(link.position)
                    pending.append(link.position)
        return reached

    def _find_links(self, requirements: Iterable[Dependency]) -> Iterator[Link]:
        for requirement in requirements:
            positions = self._positions.get(requirement.name, [])
            fitting = [position for position in positions if _fits(requirement, self._packages[position])]
            for position in fitting or positions:
                markers = [requirement.marker]
                if len(positions) > 1:  # each version is for the Pythons that it supports
                    pythons = {"python": lookup(self._packages[position], "python-versions")}
                    markers.append(parse_table_dependency(requirement.name, pythons).marker)
                yield Link(position, marker=" and ".join(f"({marker})" for marker in markers if marker))


def _list_stated_groups(packages: list[Any], left_out: Iterable[int] = ()) -> dict[str, list[Link]]:
    """Return a link to each package, in the group and with the marker that its own table gives."""
    groups: dict[str, list[Link]] = {}
    for position in sorted(set(range(len(packages))) - set(left_out)):
        package = packages[position]
        markers = lookup(package, "markers") or lookup(package, "marker") or ""
        for name in as_strings(lookup(package, "groups") or lookup(package, "category") or "main"):
            marker = markers.get(name, "") if isinstance(markers, dict) else markers
            group = name
            if name == "main":
                group = "optional" if lookup(package, "optional") is True else MAIN_GROUP
            groups.setdefault(group, []).append(Link(position, marker=str(marker)))
    return groups


def _read_project_file(path: Path, root: Path) -> tuple[str, list[Dependency]]:
    """Return the name and the requirements in a pyproject.toml, if there is one that can be read."""
    if os.path.isfile(path) and is_inside(path, root):  # noqa: PTH113 - Path.is_file can raise
        with suppress(BadRequest):
            document = read_toml(path, hint=INVALID_FILE_HINT, parse_float=str)
            return read_own_name(document), list(read_pyproject_toml(path, document, root))
    return "", []


def _list_requirements(package: Any) -> Iterator[Dependency]:
    for name, value in table_items(lookup(package, "dependencies")):
        for alternative in get_list(value):
            requirement = parse_table_dependency(name, alternative)
            yield replace(requirement, name=normalize_name(name))


def _fits(requirement: Dependency, package: Any) -> bool:
    try:
        return requirement.specifier.contains(str(lookup(package, "version")), prereleases=True)
    except InvalidVersion:
        return False


def _read_package(package: Any) -> Dependency:
    name, source = name_of(package), lookup(package, "source")
    kind, url = lookup(source, "type"), str(lookup(source, "url") or "")
    if kind == "git" and url:
        table = {
            "git": url,
            "rev": lookup(source, "resolved_reference") or lookup(source, "reference"),
            "subdirectory": lookup(source, "subdirectory"),
        }
        url = build_git_url({key: value for key, value in table.items() if value})
    if kind in ("git", "url", "file", "directory"):
        return parse_pip_requirement(f"{name} @ {url}")
    return pin_package(name, lookup(package, "version"), [], index=url)
