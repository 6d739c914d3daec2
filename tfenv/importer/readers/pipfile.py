"""This module reads Pipenv's Pipfile."""

from collections.abc import Iterator
from typing import Any

from tfenv.importer.dependency import Dependency
from tfenv.importer.readers.documents import lookup, mark_optional, read_dependency_table
from tfenv.importer.readers.indexes import describe_indexes
from tfenv.importer.syntax.tables import parse_python_range
from tfenv.project.indexes import NamedIndexes, SharedIndex


def read_pipfile(document: Any) -> Iterator[Dependency]:
    """Yield the Python and the packages in the parsed file, including those for development."""
    yield from read_pipenv_python(lookup(document, "requires"))
    indexes = NamedIndexes(lookup(document, "source"))
    # A package that names no index comes from the first one.
    first_urls = [str(table["url"]) for table in indexes.tables[:1] if "url" in table]
    yield from describe_indexes(SharedIndex(url, hides_public_index=True) for url in first_urls)
    yield from read_dependency_table(lookup(document, "packages"), indexes)
    yield from mark_optional(read_dependency_table(lookup(document, "dev-packages"), indexes), "dev-packages")


def read_pipenv_python(requires: Any) -> Iterator[Dependency]:
    """Yield the Python in the table `requires` of a Pipfile or its lock, if it names one."""
    for key in ("python_full_version", "python_version"):
        python = lookup(requires, key)
        if python:
            yield parse_python_range(str(python), original_text=f'{key} = "{python}"')
            return
