"""This module reads where a pyproject.toml says that its dependencies come from, as uv does."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.network.credentials import without_credentials
from tfenv.project.local_packages import read_folder_tables
from tfenv.project.standard_tables import StandardTables
from tfenv.util.documents import get_table
from tfenv.util.requirement_lines import build_git_url, normalize_name

PUBLIC_INDEX_NAME = "pypi"  # as uv, Poetry and Pipenv call it

_ARCHIVE_SUFFIXES = (".whl", ".zip", ".tar.gz")


class PrivatePackage(BadRequest):
    """A refusal of a package that must come from one named index."""

    def __init__(self, name: str, index_name: object, path: Path) -> None:
        super().__init__(
            f"{path} takes {name} from the index {index_name!r}, and tfenv cannot tie a package to one index",
            context="On the public index, a stranger's package may have the same name.",
            hint=f"Give {name} a `url`, `git` or `path` source instead. "
            "Or add that index to your own pip or uv settings, and delete the source from the file.",
        )
        self.index_name = index_name


class Sources:
    """The table `[tool.uv.sources]` of one package, with what the package inherits from its workspace."""

    def __init__(self, tables: StandardTables) -> None:
        self._tables = tables

    def locate(self, name: str) -> Path | str | None:
        """Return the folder or the address of a dependency, or None if it comes from the usual index.

        Raise BadRequest if it comes from a place that tfenv cannot use.
        """
        for tables in self._list_files():
            for written_name, source in tables.get_table("tool", "uv", "sources").items():
                if normalize_name(written_name) == name:
                    return self._follow_source(name, source, tables)
        return None

    def check_indexes(self) -> None:
        """Refuse a package that takes its dependencies from an index that tfenv would not ask."""
        for name, details in self._tables.get_table("tool", "poetry", "dependencies").items():
            index_name = get_table(details).get("source")
            if index_name and str(index_name).lower() != PUBLIC_INDEX_NAME:
                raise PrivatePackage(name, index_name, self._tables.path)
        for url in self.list_shared_indexes():
            if not is_configured_index(url):
                raise unknown_index_error(url, self._tables.path)

    def list_shared_indexes(self) -> Iterator[str]:
        """Yield the addresses of the indexes in which uv may find any of this package's dependencies."""
        for tables in self._list_files():
            settings = tables.get_table("tool", "uv")
            for index in map(get_table, _as_list(settings.get("index"))):
                if "url" in index and not index.get("explicit") and index.get("name") != PUBLIC_INDEX_NAME:
                    yield str(index["url"])
            for key in ("index-url", "extra-index-url"):
                yield from map(str, _as_list(settings.get(key)))

    def _list_files(self) -> list[StandardTables]:
        """Return the files whose settings count for this package, strongest first."""
        if self._workspace is None or self._workspace is self._tables:
            return [self._tables]
        return [self._tables, self._workspace]

    def _follow_source(self, name: str, source: Any, tables: StandardTables) -> Path | str | None:
        choices = [get_table(choice) for choice in (source if isinstance(source, list) else [source])]
        for choice in choices:
            if "index" in choice and str(choice["index"]).lower() != PUBLIC_INDEX_NAME:
                raise PrivatePackage(name, choice["index"], tables.path)
        if all("index" in choice for choice in choices):
            return None
        if len(choices) > 1 or "marker" in choices[0]:
            raise BadRequest(
                f"The source of {name} in {tables.path} depends on a condition, which tfenv cannot follow",
                hint=f"Under [tool.uv.sources], give {name} one source with no `marker`.",
            )

        (choice,) = choices
        if "git" in choice:
            return build_git_url(choice)
        if "url" in choice:
            subdirectory = f"#subdirectory={choice['subdirectory']}" if "subdirectory" in choice else ""
            return f"{choice['url']}{subdirectory}"
        if "path" in choice and "\0" not in str(choice["path"]):
            path = tables.folder / str(choice["path"]).replace("\\", "/")
            if path.name.endswith(_ARCHIVE_SUFFIXES):
                return Path(os.path.realpath(path)).as_uri()
            return path
        if choice.get("workspace"):
            return self._find_member(name)
        raise BadRequest(
            f"tfenv cannot read the source of {name} in {tables.path}",
            hint=f'Write it as in `{name} = {{ path = "../{name}" }}`, or use `git`, `url` or `workspace`.',
        )

    @cached_property
    def _workspace(self) -> StandardTables | None:
        """The root of the uv workspace that this package is in, if it is in one."""
        if "workspace" in self._tables.get_table("tool", "uv"):
            return self._tables
        folder = Path(os.path.realpath(self._tables.folder))
        for parent in folder.parents:
            try:
                tables = read_folder_tables(parent)
            except BadRequest:  # a broken file further up is not this project's concern
                continue
            if folder in _list_members(tables):
                return tables
        return None

    def _find_member(self, name: str) -> Path:
        root = self._workspace
        if root is not None:
            if normalize_name(root.written_name) == name:
                return root.folder
            for folder in _list_members(root):
                if normalize_name(read_folder_tables(folder).written_name) == name:
                    return folder
        raise BadRequest(
            f"{self._tables.path} takes {name} from the workspace, but no member has that name",
            hint="Add its folder to `members` under [tool.uv.workspace].",
        )


def is_configured_index(url: str) -> bool:
    """Tell whether the user's own settings for pip or uv make tfenv ask this index."""
    from tfenv.network.settings import load_network_settings  # slow, and few projects name an index

    settings = load_network_settings()
    configured = [index.rstrip("/") for index in (settings.index, *settings.extra_indexes)]
    return without_credentials(url).rstrip("/") in configured


def unknown_index_error(url: str, path: Path) -> BadRequest:
    """Return the refusal of a file that names an index which is not in the user's settings."""
    url = without_credentials(url)
    return BadRequest(
        f"{path} uses the package index {url}, which is not in your pip or uv settings",
        context="tfenv uses only the indexes in those settings. "
        "Elsewhere, a stranger's package may have the same name as a private one.",
        hint=f"Add the index to your settings, or set the variable `UV_INDEX={url}`. "
        "If the packages are all public, you can delete the index from the file instead.",
    )


def _list_members(root: StandardTables) -> list[Path]:
    workspace = root.get_table("tool", "uv", "workspace")
    excluded = _match_folders(root.folder, workspace.get("exclude"))
    return sorted(_match_folders(root.folder, workspace.get("members")) - excluded)


def _match_folders(root: Path, patterns: Any) -> set[Path]:
    import glob  # slow to import, and few projects are workspaces

    folders = set()
    for pattern in _as_list(patterns):
        for match in glob.glob(str(pattern), root_dir=root):  # noqa: PTH207 - Path.glob raises on some patterns
            folders.add(Path(os.path.realpath(root / match)))
    return folders


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
