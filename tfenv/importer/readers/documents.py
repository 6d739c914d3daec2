"""This module has the readers' helpers for a parsed TOML, YAML or INI document.

A project's file can hold a value of any type under any key, so none of these fails on the wrong type.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from tfenv.importer.dependency import Dependency
from tfenv.importer.readers.indexes import drop_if_private
from tfenv.importer.syntax.tables import parse_table_dependency
from tfenv.project.indexes import NamedIndexes
from tfenv.util.documents import get_list
from tfenv.util.requirement_lines import is_valid_name, normalize_name

INVALID_FILE_HINT = "Fix the file, or give `--from` another file that lists the packages."


def lookup(document: Any, *keys: str) -> Any:
    """Return the value under these nested keys, which the file may have in any letter case, or None."""
    value = document
    for key in keys:
        value = _lookup_key(value, key)
    return value


def table_items(table: Any) -> Iterable[tuple[str, Any]]:
    """Return the keys and values of a table, or nothing if the value is not a table."""
    return table.items() if isinstance(table, dict) else ()


def as_strings(value: Any) -> list[str]:
    """Return a list, or a single value, as stripped strings with the blank ones left out."""
    strings = [str(item).strip() for item in get_list(value)]
    return [string for string in strings if string]


def read_dependency_table(table: Any, indexes: NamedIndexes) -> Iterator[Dependency]:
    """Yield the dependencies in one of Poetry's or Pipenv's tables."""
    for name, value in table_items(table):
        # Poetry allows a list of alternatives, such as one for each platform.
        for alternative in get_list(value):
            index_name = lookup(alternative, "source") or lookup(alternative, "index")
            yield drop_if_private(parse_table_dependency(name, alternative), index_name, indexes)


def mark_optional(dependencies: Iterable[Dependency], group: str) -> Iterator[Dependency]:
    """Yield the dependencies as members of an extra or a development group."""
    for dependency in dependencies:
        yield replace(dependency, optional_group=group)


def normalize_own_name(name: object) -> str:
    """Return the normalised name that a project gives itself, or an empty string if it is not a name."""
    return normalize_name(name) if isinstance(name, str) and is_valid_name(name.strip()) else ""


def _lookup_key(table: Any, lowercase_key: str) -> Any:
    for key, value in table_items(table):
        if str(key).strip().lower() == lowercase_key:
            return value
    return None
