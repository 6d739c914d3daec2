"""This module reads the package indexes that a project's file names, and tells which of them tfenv asks.

tfenv asks only the indexes in the user's own settings. A name from any other index must not be looked up in
those, since a stranger's package may have it.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tfenv.errors import BadRequest
from tfenv.network.credentials import without_credentials
from tfenv.project.standard_tables import StandardTables
from tfenv.util.documents import get_list, get_table

PUBLIC_INDEX_NAME = "pypi"  # as uv, Poetry, PDM and Pipenv call it

_POETRY_LATE_PRIORITIES = ("supplemental", "secondary")


class SharedIndex(NamedTuple):
    """An index that may serve any of a file's packages."""

    url: str
    hides_public_index: bool  # the file's own tool does not ask the public index for a name that this one has


class NamedIndexes:
    """The indexes that a file of uv, Poetry or Pipenv lists, each as a table with a `name` and a `url`."""

    def __init__(self, tables: Any) -> None:
        self.tables = [get_table(table) for table in get_list(tables)]

    def is_public(self, name: object) -> bool:
        """Tell whether a name stands for the public index. A file may give its usual name to another."""
        url = self._find_url(name)
        return is_public_index(url) if url else str(name).lower() == PUBLIC_INDEX_NAME

    def is_usable(self, name: object) -> bool:
        """Tell whether a name stands for the public index, or for one in the user's settings."""
        url = self._find_url(name)
        return is_usable_index(url) if url else self.is_public(name)

    def _find_url(self, name: object) -> str:
        for table in self.tables:
            if table.get("name") == name:
                return str(table.get("url", ""))
        return ""


def list_shared_indexes(tables: StandardTables) -> Iterator[SharedIndex]:
    """Yield the indexes that a pyproject.toml sets for uv, Poetry or PDM."""
    uv = tables.get_table("tool", "uv")
    for index in NamedIndexes(uv.get("index")).tables:
        if "url" in index and not index.get("explicit"):
            yield SharedIndex(str(index["url"]), hides_public_index=True)
    for key in ("index-url", "extra-index-url"):  # unlike pip, uv stops at the first index that has a name
        for url in get_list(uv.get(key)):
            yield SharedIndex(str(url), hides_public_index=True)

    for source in NamedIndexes(tables.get_table("tool", "poetry").get("source")).tables:
        if "url" in source and source.get("priority") != "explicit":
            is_late = source.get("priority") in _POETRY_LATE_PRIORITIES or bool(source.get("secondary"))
            yield SharedIndex(str(source["url"]), hides_public_index=not is_late)
    for source in NamedIndexes(tables.get_table("tool", "pdm").get("source")).tables:
        if "url" in source:
            is_exclusive = source.get("name") == PUBLIC_INDEX_NAME or "include_packages" in source
            yield SharedIndex(str(source["url"]), hides_public_index=is_exclusive)


def is_usable_index(url: str) -> bool:
    """Tell whether this is the public index, or one that the user's settings for pip or uv name."""
    from tfenv.network.settings import load_network_settings  # slow, and few projects name an index

    settings = load_network_settings()
    configured = [index.rstrip("/") for index in (settings.index, *settings.extra_indexes) if index]
    return without_credentials(url).rstrip("/") in configured or is_public_index(url)


def is_public_index(url: str) -> bool:
    """Tell whether an address is that of the public index. It makes no request."""
    from tfenv.network.urls import origin_of  # these are slow, and few projects name an index
    from tfenv.network.uv import default_index

    try:
        host = origin_of(url).host
    except ValueError:
        return False
    if not host.startswith(f"{PUBLIC_INDEX_NAME}."):
        return False  # this saves starting uv
    return host.replace(".python.", ".") == origin_of(default_index()).host  # its first host had that word


def unknown_index_error(url: str, path: Path) -> BadRequest:
    """Return the refusal of a file that names an index which is not in the user's settings."""
    url = without_credentials(url)
    return BadRequest(
        f"{path} uses the package index {url}, which is not in your pip or uv settings",
        context="tfenv uses only the indexes in those settings. "
        "Elsewhere, a stranger's package may have the same name as a private one.",
        hint=f"If you trust that index, add it to your settings, or set the variable `UV_INDEX={url}`. "
        "If the packages are all public, delete the index from the file instead.",
    )
