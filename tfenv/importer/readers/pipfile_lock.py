"""This module reads Pipenv's lock, Pipfile.lock."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.readers.documents import INVALID_FILE_HINT, lookup, mark_optional, table_items
from tfenv.importer.readers.indexes import describe_indexes, drop_if_private
from tfenv.importer.readers.pipfile import read_pipenv_python
from tfenv.importer.stated_versions import names_tensorflow
from tfenv.importer.syntax.tables import parse_table_dependency
from tfenv.project.indexes import NamedIndexes, SharedIndex
from tfenv.util.documents import check_no_merge_conflict
from tfenv.util.text import read_text


def read_pipfile_lock(path: Path) -> Iterator[Dependency]:
    """Yield the Python and the packages in the file. Those of any section but `default` are optional."""
    document = _read_json(path)
    yield from read_pipenv_python(lookup(document, "_meta", "requires"))
    indexes = NamedIndexes(lookup(document, "_meta", "sources"))
    required = document["default"]
    if any(lookup(entry, "version") and not lookup(entry, "index") for entry in required.values()):
        # An old Pipenv looked for such a package in every source.
        other_urls = [str(table["url"]) for table in indexes.tables[1:] if "url" in table]
        yield from describe_indexes(SharedIndex(url, hides_public_index=False) for url in other_urls)

    for name, entry in required.items():
        yield _read_package(name, entry, indexes)
    for section, entries in document.items():
        if section not in ("_meta", "default"):
            others = [(name, entry) for name, entry in table_items(entries) if name not in required]
            yield from mark_optional((_read_package(name, entry, indexes) for name, entry in others), section)


def _read_json(path: Path) -> dict[str, Any]:
    text = read_text(path)
    check_no_merge_conflict(text, path)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"{path} is not valid JSON: {error}", hint=INVALID_FILE_HINT) from error
    if not isinstance(document, dict) or not isinstance(document.get("default"), dict):
        raise BadRequest(f"{path} has no `default` packages", hint=INVALID_FILE_HINT)
    return document


def _read_package(name: str, entry: Any, indexes: NamedIndexes) -> Dependency:
    details = {key: value for key, value in table_items(entry) if key != "hashes"}
    dependency = parse_table_dependency(name, details)
    if dependency.url or dependency.dropped:
        return dependency
    dependency = replace(dependency, original_text=f"{name}{dependency.specifier}")
    if names_tensorflow(dependency):
        return dependency  # tfenv installs the official one, wherever the project's came from
    # A package that names no index comes from the first one.
    first_index = indexes.tables[0].get("name") if indexes.tables else None
    return drop_if_private(dependency, details.get("index") or first_index, indexes)
