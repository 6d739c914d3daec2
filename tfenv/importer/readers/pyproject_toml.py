"""This module reads pyproject.toml: the standard tables, and those of uv, setuptools and Poetry."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.readers.documents import (
    as_strings,
    lookup,
    mark_optional,
    normalize_own_name,
    read_dependency_table,
    table_items,
)
from tfenv.importer.readers.indexes import describe_indexes, drop_if_private
from tfenv.importer.readers.requirements_txt import RequirementsReader
from tfenv.importer.syntax.pip import parse_pip_requirement
from tfenv.importer.syntax.tables import parse_python_range
from tfenv.project.indexes import NamedIndexes
from tfenv.project.sources import PrivatePackage, Sources
from tfenv.project.standard_tables import StandardTables
from tfenv.util.requirement_lines import normalize_name, split_requirement


def read_own_name(document: Any) -> str:
    """Return the normalised name of the project in the parsed file, or an empty string."""
    return normalize_own_name(
        lookup(document, "project", "name") or lookup(document, "tool", "poetry", "name")
    )


def read_pyproject_toml(path: Path, document: Any, root: Path | None) -> Iterator[Dependency]:
    """Yield the Python and the packages in the parsed file, including the optional ones."""
    python = lookup(document, "project", "requires-python")
    if python:
        yield parse_python_range(str(python), original_text=f'requires-python = "{python}"')

    tables = StandardTables(document, path)
    sources = Sources(tables)
    yield from describe_indexes(sources.list_shared_indexes())
    for dependency in _read_packages(path, document, root):
        yield _follow_source(dependency, tables, sources)


def _read_packages(path: Path, document: Any, root: Path | None) -> Iterator[Dependency]:
    poetry_dependencies = list(_read_poetry(lookup(document, "tool", "poetry")))
    # Poetry 2 lists a package under [project], and gives its source in a table of its own.
    names_with_sources = {
        dependency.name
        for dependency in poetry_dependencies
        if (dependency.dropped or dependency.url) and not dependency.optional_group
    }
    for dependency in _read_list(lookup(document, "project", "dependencies")):
        if not dependency.name or dependency.name not in names_with_sources:
            yield dependency
    yield from _read_setuptools_files(path, lookup(document, "tool", "setuptools"), root)
    yield from _read_groups(lookup(document, "project", "optional-dependencies"))
    yield from _read_groups(lookup(document, "dependency-groups"))
    yield from poetry_dependencies


def _follow_source(dependency: Dependency, tables: StandardTables, sources: Sources) -> Dependency:
    """Give a package the address that the file has for it elsewhere, or drop it if it is local or private."""
    if dependency.dropped or dependency.url:
        return dependency
    if dependency.name == normalize_name(tables.written_name):
        return dependency.drop("it is the project itself", local_path=".")

    try:
        location = sources.locate(dependency.name)
    except PrivatePackage as private:
        return drop_if_private(dependency, private.index_name, private.indexes)
    except BadRequest:
        return dependency.drop("tfenv cannot follow its line under [tool.uv.sources]")

    if location is None:
        return dependency
    if isinstance(location, Path):
        return dependency.drop("it is a local folder", local_path=str(location))
    line = split_requirement(dependency.line)._replace(versions=f"@ {location}").line
    with_address = parse_pip_requirement(line, original_text=dependency.original_text)
    return replace(with_address, optional_group=dependency.optional_group)


def _read_list(lines: Any) -> Iterator[Dependency]:
    if isinstance(lines, list):  # an `include-group` adds nothing, since every group is read
        lines = [line for line in lines if lookup(line, "include-group") is None]
    for line in as_strings(lines):
        yield parse_pip_requirement(line)


def _read_groups(groups: Any) -> Iterator[Dependency]:
    for group, lines in table_items(groups):
        yield from mark_optional(_read_list(lines), group)


def _read_setuptools_files(path: Path, setuptools: Any, root: Path | None) -> Iterator[Dependency]:
    """Yield the dependencies that setuptools takes from requirements files."""
    reader = RequirementsReader(path, root)
    for name in as_strings(lookup(setuptools, "dynamic", "dependencies", "file")):
        yield from reader.read_included_file(name, path.parent, line=f"file = {name}")


def _read_poetry(poetry: Any) -> Iterator[Dependency]:
    indexes = NamedIndexes(lookup(poetry, "source"))
    yield from read_dependency_table(lookup(poetry, "dependencies"), indexes)
    yield from mark_optional(read_dependency_table(lookup(poetry, "dev-dependencies"), indexes), "dev")
    for group, table in table_items(lookup(poetry, "group")):
        yield from mark_optional(read_dependency_table(lookup(table, "dependencies"), indexes), group)
