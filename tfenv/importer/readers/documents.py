"""This module has the readers' helpers for a parsed TOML, YAML or INI document.

A project's file can hold a value of any type under any key, so none of these fails on the wrong type.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from tfenv.importer.dependency import Dependency
from tfenv.importer.readers.indexes import NamedIndexes
from tfenv.importer.syntax.tables import parse_table_dependency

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
    if value is None:
        return []
    items = value if isinstance(value, list) else [value]
    strings = [str(item).strip() for item in items]
    return [string for string in strings if string]


def read_dependency_table(table: Any, indexes: NamedIndexes) -> Iterator[Dependency]:
    """Yield the dependencies in one of Poetry's or Pipenv's tables."""
    for name, value in table_items(table):
        # Poetry allows a list of alternatives, such as one for each platform.
        alternatives = value if isinstance(value, list) else [value]
        for alternative in alternatives:
            index_name = lookup(alternative, "source") or lookup(alternative, "index")
            yield indexes.drop_if_private(parse_table_dependency(name, alternative), index_name)


def mark_optional(dependencies: Iterable[Dependency], group: str) -> Iterator[Dependency]:
    """Yield the dependencies as members of an extra or a development group."""
    for dependency in dependencies:
        yield replace(dependency, optional_group=group)


def _lookup_key(table: Any, lowercase_key: str) -> Any:
    for key, value in table_items(table):
        if str(key).strip().lower() == lowercase_key:
            return value
    return None
