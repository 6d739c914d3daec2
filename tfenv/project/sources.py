"""This module reads where a pyproject.toml tells uv or Poetry to get each of its dependencies."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.project.indexes import (
    NamedIndexes,
    SharedIndex,
    is_usable_index,
    list_shared_indexes,
    unknown_index_error,
)
from tfenv.project.local_packages import read_folder_tables
from tfenv.project.standard_tables import StandardTables
from tfenv.util.documents import get_list, get_table
from tfenv.util.requirement_lines import build_git_url, is_archive, normalize_name


class PrivatePackage(BadRequest):
    """A refusal of a package that must come from one named index."""

    def __init__(self, name: str, index_name: object, indexes: NamedIndexes, path: Path) -> None:
        super().__init__(
            f"{path} takes {name} from the index {index_name!r}, and tfenv cannot tie a package to one index",
            context="On the public index, a stranger's package may have the same name.",
            hint=f"Give {name} a `url`, `git` or `path` source instead. "
            "Or add that index to your own pip or uv settings, and delete the source from the file.",
        )
        self.index_name = index_name
        self.indexes = indexes


class Sources:
    """The sources of one package's dependencies, with those that it inherits from its uv workspace."""

    def __init__(self, tables: StandardTables) -> None:
        self._tables = tables

    def locate(self, name: str) -> Path | str | None:
        """Return the folder or the address of a dependency, or None if it comes from the usual index.

        Raise BadRequest if it comes from a place that tfenv cannot use.
        """
        for tables in self._list_files():
            source = _find_by_name(tables.get_table("tool", "uv", "sources"), name)
            if source is not None:
                return self._follow_source(name, source, tables)
        return self._follow_poetry_source(name)

    def check_indexes(self) -> None:
        """Refuse a package that takes its dependencies from an index that tfenv would not ask."""
        for name in self._tables.get_table("tool", "poetry", "dependencies"):
            self._check_poetry_index(normalize_name(name))
        for index in self.list_shared_indexes():
            if index.hides_public_index and not is_usable_index(index.url):
                raise unknown_index_error(index.url, self._tables.path)

    def list_shared_indexes(self) -> list[SharedIndex]:
        """Return the indexes that may serve any of this package's dependencies."""
        return [index for tables in self._list_files() for index in list_shared_indexes(tables)]

    def _list_files(self) -> list[StandardTables]:
        """Return the files whose settings count for this package, strongest first."""
        if self._workspace is None or self._workspace is self._tables:
            return [self._tables]
        return [self._tables, self._workspace]

    def _follow_source(self, name: str, source: Any, tables: StandardTables) -> Path | str | None:
        choices = [get_table(choice) for choice in get_list(source)]
        indexes = NamedIndexes(tables.get_table("tool", "uv").get("index"))
        for choice in choices:
            if "index" in choice and not indexes.is_public(choice["index"]):
                raise PrivatePackage(name, choice["index"], indexes, tables.path)
        if all("index" in choice for choice in choices):
            return None
        if len(choices) > 1 or "marker" in choices[0]:
            raise BadRequest(
                f"The source of {name} in {tables.path} depends on a condition, which tfenv cannot follow",
                hint=f"Under [tool.uv.sources], give {name} one source with no `marker`.",
            )

        return self._find_location(name, choices[0], tables)

    def _follow_poetry_source(self, name: str) -> Path | str | None:
        """Follow Poetry's table, which may give the source of a package that `[project]` lists."""
        self._check_poetry_index(name)
        for choice in self._list_poetry_choices(name):
            if choice.keys() & {"git", "url", "path"}:
                return self._find_location(name, choice, self._tables)
        return None

    def _check_poetry_index(self, name: str) -> None:
        indexes = NamedIndexes(self._tables.get_table("tool", "poetry").get("source"))
        for choice in self._list_poetry_choices(name):
            if choice.get("source") and not indexes.is_public(choice["source"]):
                raise PrivatePackage(name, choice["source"], indexes, self._tables.path)

    def _list_poetry_choices(self, name: str) -> list[dict[str, Any]]:
        details = _find_by_name(self._tables.get_table("tool", "poetry", "dependencies"), name)
        return [get_table(choice) for choice in get_list(details)]

    def _find_location(self, name: str, choice: dict[str, Any], tables: StandardTables) -> Path | str:
        if "git" in choice:
            return build_git_url(choice)
        if "url" in choice:
            subdirectory = f"#subdirectory={choice['subdirectory']}" if "subdirectory" in choice else ""
            return f"{choice['url']}{subdirectory}"
        if "path" in choice and "\0" not in str(choice["path"]):
            path = tables.folder / str(choice["path"]).replace("\\", "/")
            if is_archive(path.name):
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


def _find_by_name(table: dict[str, Any], name: str) -> Any:
    for written_name, value in table.items():
        if normalize_name(written_name) == name:
            return value
    return None


def _list_members(root: StandardTables) -> list[Path]:
    workspace = root.get_table("tool", "uv", "workspace")
    excluded = _match_folders(root.folder, workspace.get("exclude"))
    return sorted(_match_folders(root.folder, workspace.get("members")) - excluded)


def _match_folders(root: Path, patterns: Any) -> set[Path]:
    import glob  # slow to import, and few projects are workspaces

    folders = set()
    for pattern in get_list(patterns):
        for match in glob.glob(str(pattern), root_dir=root):  # noqa: PTH207 - Path.glob raises on some patterns
            folders.add(Path(os.path.realpath(root / match)))
    return folders
