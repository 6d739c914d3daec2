"""This module reads pyproject.toml: the standard tables, and those of setuptools and Poetry."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfenv.importer.dependency import Dependency
from tfenv.importer.readers.documents import (
    as_strings,
    lookup,
    mark_optional,
    read_dependency_table,
    table_items,
)
from tfenv.importer.readers.requirements_txt import RequirementsReader
from tfenv.importer.syntax.pip import parse_pip_requirement
from tfenv.importer.syntax.tables import parse_python_range


def read_pyproject_toml(path: Path, document: Any) -> Iterator[Dependency]:
    """Yield the Python and the packages in the parsed file, including the optional ones."""
    python = lookup(document, "project", "requires-python")
    if python:
        yield parse_python_range(str(python), original_text=f'requires-python = "{python}"')
    yield from _read_list(lookup(document, "project", "dependencies"))
    yield from _read_setuptools_files(path, lookup(document, "tool", "setuptools"))
    yield from _read_groups(lookup(document, "project", "optional-dependencies"))
    yield from _read_groups(lookup(document, "dependency-groups"))
    yield from _read_poetry(lookup(document, "tool", "poetry"))


def _read_list(lines: Any) -> Iterator[Dependency]:
    for line in as_strings(lines):
        yield parse_pip_requirement(line)


def _read_groups(groups: Any) -> Iterator[Dependency]:
    for group, lines in table_items(groups):
        yield from mark_optional(_read_list(lines), group)


def _read_setuptools_files(path: Path, setuptools: Any) -> Iterator[Dependency]:
    """Yield the dependencies that setuptools takes from requirements files."""
    reader = RequirementsReader(path)
    for name in as_strings(lookup(setuptools, "dynamic", "dependencies", "file")):
        yield from reader.read_included_file(name, path.parent, line=f"file = {name}")


def _read_poetry(poetry: Any) -> Iterator[Dependency]:
    yield from read_dependency_table(lookup(poetry, "dependencies"))
    yield from mark_optional(read_dependency_table(lookup(poetry, "dev-dependencies")), "dev")
    for group, table in table_items(lookup(poetry, "group")):
        yield from mark_optional(read_dependency_table(lookup(table, "dependencies")), group)
