"""This module keeps the names of a file's private packages away from the public index.

There, a stranger's package may have the same name.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.display import shorten
from tfenv.project.indexes import NamedIndexes, SharedIndex, is_usable_index, unknown_index_error


def drop_if_private(dependency: Dependency, index_name: object, indexes: NamedIndexes) -> Dependency:
    """Drop a package that names an index, unless that is the public one or is in the user's settings."""
    if not index_name or dependency.dropped or indexes.is_usable(index_name):
        return dependency
    return drop_private_package(dependency, str(index_name))


def drop_private_package(dependency: Dependency, source: str) -> Dependency:
    """Return the package as dropped, because it comes from this index or channel."""
    return dependency.drop(
        f"it comes from {source}, which is not in your pip or uv settings; "
        f"if the public package is the same one, `tfenv add {dependency.name}` adds it",
        private_source=source,
    )


def describe_indexes(indexes: Iterable[SharedIndex]) -> Iterator[Dependency]:
    """Yield a dropped line for each of these indexes that tfenv will not ask."""
    for index in indexes:
        if not is_usable_index(index.url):
            yield describe_index(f"the index {index.url}", index)


def describe_index(line: str, index: SharedIndex) -> Dependency:
    """Return the dropped line for an index that may serve any of the file's packages."""
    return Dependency(line).drop("tfenv takes the indexes from your own pip or uv settings", index=index)


def list_unusable_indexes(lines: Iterable[Dependency]) -> list[SharedIndex]:
    """Return the places that these lines name, and in which tfenv will not look for packages."""
    indexes = dict.fromkeys(line.index for line in lines if line.index)
    return [index for index in indexes if not is_usable_index(index.url)]


def refuse_index(index: SharedIndex, file: Path) -> BadRequest:
    """Return the refusal of a file whose packages tfenv would look for in the wrong place."""
    if index.url.startswith(("http://", "https://")):
        return unknown_index_error(shorten(index.url), file)
    place = shorten(index.url) if index.url else "local files only (`--no-index`)"
    return BadRequest(
        f"{file} takes packages from {place}, and tfenv cannot do that",
        context="tfenv would look for them on the public index, "
        "where a stranger's package may have the same name.",
        hint="If all the packages are public, delete that line. "
        "Otherwise give each private one its address, as in `my-package @ https://example.com/my.whl`.",
    )
