"""This module reads uv's own lock, uv.lock."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

from tfenv.errors import BadRequest
from tfenv.importer.dependency import ANY_VERSION, Dependency
from tfenv.importer.model import DependencyFile
from tfenv.importer.readers.documents import INVALID_FILE_HINT, as_strings, lookup, table_items
from tfenv.importer.readers.lock_graph import MAIN_GROUP, Link, find_positions, name_of, select_packages
from tfenv.importer.readers.locks import list_file_urls, pin_package
from tfenv.importer.syntax.pip import parse_pip_requirement
from tfenv.importer.syntax.tables import parse_python_range
from tfenv.util.documents import get_list
from tfenv.util.requirement_lines import build_git_url

_LOCAL_SOURCES = ("editable", "virtual", "directory", "path")


def read_uv_lock(path: Path, document: Any) -> DependencyFile:
    """Return the Python and the packages in a parsed uv.lock. Extras and groups are optional."""
    version = str(lookup(document, "version"))
    if version != "1":
        raise BadRequest(f"{path} has version {version}, and tfenv reads version 1", hint=INVALID_FILE_HINT)
    packages = get_list(lookup(document, "package") or lookup(document, "distribution"))
    graph = _Graph(packages)

    python = lookup(document, "requires-python")
    lines = [parse_python_range(str(python), original_text=f'requires-python = "{python}"')] if python else []
    pythons = lines[0].specifier if lines else ANY_VERSION
    own_positions = [position for position, package in enumerate(packages) if _local_path(package) == "."]
    # A workspace need not have a project at its root.
    members = as_strings(lookup(document, "manifest", "members"))
    roots = own_positions or [link.position for name in members for link in graph.find_links({"name": name})]

    dependencies = [_read_package(package) for package in packages]
    groups = graph.list_groups(roots or list(range(len(packages))))
    selected = select_packages(dependencies, graph.links, groups, pythons)
    own_name = name_of(packages[own_positions[0]]) if own_positions else ""
    # A virtual project is only a list of packages, and has nothing of its own to install.
    virtual_names = {name_of(package) for package in packages if lookup(package, "source", "virtual")}
    lines += [line for line in selected if line.name not in virtual_names]
    return DependencyFile(path, tuple(lines), own_name=own_name)


class _Graph:
    """The links between the packages of a uv.lock."""

    def __init__(self, packages: list[Any]) -> None:
        self._packages = packages
        self._positions = find_positions(packages)
        self.links: dict[tuple[int, str], list[Link]] = {}
        for position, package in enumerate(packages):
            self.links[position, ""] = self.find_links(lookup(package, "dependencies"))
            for extra, entries in table_items(lookup(package, "optional-dependencies")):
                self.links[position, extra] = self.find_links(entries)

    def find_links(self, entries: Any) -> list[Link]:
        """Return the links in a list of entries such as `{ name = "six", marker = "..." }`."""
        links = []
        for entry in get_list(entries):
            marker = str(lookup(entry, "marker") or "")
            extras = as_strings(lookup(entry, "extra")) or [""]
            links += [Link(position, extra, marker) for position in self._find(entry) for extra in extras]
        return links

    def list_groups(self, roots: list[int]) -> dict[str, list[Link]]:
        """Return the links of each group of the project, whose own packages are at these positions."""
        groups = {MAIN_GROUP: [Link(position) for position in roots]}
        for position in roots:
            for key in ("optional-dependencies", "dev-dependencies"):
                for group, entries in table_items(lookup(self._packages[position], key)):
                    groups.setdefault(group, []).extend(self.find_links(entries))
        return groups

    def _find(self, entry: Any) -> Iterator[int]:
        """Yield the package that an entry names. It gives a version only if the lock has several."""
        for position in self._positions.get(name_of(entry), ()):
            package = self._packages[position]
            if all(lookup(entry, key) in (None, lookup(package, key)) for key in ("version", "source")):
                yield position


def _local_path(package: Any) -> str:
    paths = (lookup(package, "source", key) for key in _LOCAL_SOURCES)
    return next((str(path) for path in paths if path), "")


def _read_package(package: Any) -> Dependency:
    name, source = name_of(package), lookup(package, "source")
    local_path = _local_path(package)
    if local_path:
        dependency = Dependency(f"{name} @ {local_path}", name=name)
        return dependency.drop("it is a local file or folder", local_path=local_path)
    if lookup(source, "git"):
        return parse_pip_requirement(f"{name} @ {_parse_git_source(str(lookup(source, 'git')))}")
    if lookup(source, "url"):
        subdirectory = lookup(source, "subdirectory")
        fragment = f"#subdirectory={subdirectory}" if subdirectory else ""
        return parse_pip_requirement(f"{name} @ {lookup(source, 'url')}{fragment}")
    index = str(lookup(source, "registry") or "")
    return pin_package(name, lookup(package, "version"), list_file_urls(package), index=index)


def _parse_git_source(source: str) -> str:
    """Turn uv's `https://host/lab?subdirectory=a&tag=v1#COMMIT` into pip's address."""
    address, _, commit = source.partition("#")
    repository, _, query = address.partition("?")
    table = {key: values[0] for key, values in parse_qs(query).items()}
    table["git"] = repository
    if commit:
        table["rev"] = commit
    return build_git_url(table)
