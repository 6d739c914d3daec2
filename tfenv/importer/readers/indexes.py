"""This module drops the packages that a file takes from a private index.

On the public index, a stranger's package may have the same name.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from tfenv.importer.dependency import Dependency
from tfenv.project.sources import PUBLIC_INDEX_NAME, is_configured_index


class NamedIndexes:
    """The indexes that a file of uv, Poetry or Pipenv lists, each as a table with a `name` and a `url`."""

    def __init__(self, tables: Any) -> None:
        listed = tables if isinstance(tables, list) else []
        self.tables: list[dict[str, Any]] = [table for table in listed if isinstance(table, dict)]

    def drop_if_private(self, dependency: Dependency, index_name: object) -> Dependency:
        """Drop a package that names an index, unless that is the public one or is in the user's settings."""
        if not index_name or dependency.dropped or self._is_usable(index_name):
            return dependency
        return drop_private_package(dependency, str(index_name))

    def describe(self, tables: Iterable[dict[str, Any]]) -> Iterator[Dependency]:
        """Yield a dropped line for each of these indexes that tfenv will not ask."""
        for table in tables:
            if "url" in table and not self._is_usable(table.get("name")):
                yield describe_index(f"the index {table['url']}", str(table["url"]))

    def _is_usable(self, name: object) -> bool:
        if str(name).lower() == PUBLIC_INDEX_NAME:
            return True
        urls = [str(table.get("url", "")) for table in self.tables if table.get("name") == name]
        return any(url and is_configured_index(url) for url in urls)


def drop_private_package(dependency: Dependency, source: str) -> Dependency:
    """Return the package as dropped, because it comes from this index or channel."""
    return dependency.drop(
        f"it comes from {source}, which is not in your pip or uv settings; "
        f"if the public package is the same one, `tfenv add {dependency.name}` adds it"
    )


def describe_index(line: str, url: str) -> Dependency:
    """Return the dropped line for an index that may serve any of the file's packages."""
    reason = "tfenv uses only your own pip or uv settings; if it has private packages, add it there"
    return Dependency(line).drop(reason, index_url=url)
