"""This module reads the tables of a pyproject.toml that all tools share: its dependencies and its groups."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.request import DEFAULT_GROUP, Group
from tfenv.util.documents import get_table
from tfenv.util.requirement_lines import is_valid_name, normalize_name, split_requirement

_LIST_HINT = 'Write it as in `["pandas", "scipy>=1.7"]`.'


@dataclass(frozen=True)
class StandardTables:
    """A parsed pyproject.toml.

    A line that names the project itself, such as `lab[test]`, is read as the lines of those extras.
    """

    document: Mapping[str, Any]
    path: Path

    @property
    def folder(self) -> Path:
        return self.path.absolute().parent

    @property
    def written_name(self) -> str:
        """The name of the package as the file spells it, or an empty text."""
        name = self.get_table("project").get("name") or self.get_table("tool", "poetry").get("name")
        return name.strip() if isinstance(name, str) else ""

    @property
    def has_build_system(self) -> bool:
        return "build-system" in self.document

    def get_table(self, *keys: str) -> dict[str, Any]:
        """Return the table under these nested keys, or an empty one."""
        return get_table(self.document, *keys)

    def is_dynamic(self, field: str) -> bool:
        """Tell whether `[project]` leaves this field for the build to fill in."""
        dynamic = self.get_table("project").get("dynamic")
        return isinstance(dynamic, list) and field in dynamic

    def read_dependencies(self, extras: Iterable[str] = ()) -> tuple[str, ...]:
        """Return the project's dependencies, with those of any of these extras that the file lists."""
        lines = self._check_lines(self.get_table("project").get("dependencies", []), "`dependencies`")
        for extra in extras:
            lines += self._find_extra(extra) or []
        return self._expand_own_name(lines, seen_extras=frozenset())

    def read_groups(self) -> tuple[Group, ...]:
        """Return the dependency groups, each with the lines of the groups that it includes."""
        items_by_name = self._collect_group_items()
        lines_by_name: dict[str, tuple[str, ...]] = {}

        def read_group(name: str, included_by: tuple[str, ...]) -> tuple[str, ...]:
            self._check_include(name, included_by, known_names=items_by_name)
            if name not in lines_by_name:
                lines: list[str] = []
                for item in items_by_name[name]:
                    if isinstance(item, dict) and isinstance(item.get("include-group"), str):
                        lines += read_group(normalize_name(item["include-group"]), (*included_by, name))
                    else:
                        lines += self._check_lines([item], f"The group {name}")
                lines_by_name[name] = self._expand_own_name(lines, seen_extras=frozenset())
            return lines_by_name[name]

        return tuple(Group(name, read_group(name, ())) for name in items_by_name)

    def _collect_group_items(self) -> dict[str, list[Any]]:
        table = self.document.get("dependency-groups", {})
        if not isinstance(table, dict):
            raise BadRequest(
                f"`dependency-groups` in {self.path} must be a table",
                hint='Write a line `[dependency-groups]`, and under it a list such as `dev = ["pytest"]`.',
            )
        items_by_name: dict[str, list[Any]] = {}
        for written_name, items in table.items():
            name = normalize_name(written_name)
            if not is_valid_name(written_name):
                raise BadRequest(
                    f"{written_name!r} in {self.path} is not a valid name for a group",
                    hint="Use only letters, digits and dashes.",
                )
            if name in items_by_name:
                raise BadRequest(f"{self.path} has the group {name} twice", hint="Join the two lists.")
            if not isinstance(items, list):
                raise BadRequest(f"The group {name} in {self.path} must be a list", hint=_LIST_HINT)
            items_by_name[name] = items

        older_dev_list = self.get_table("tool", "uv").get("dev-dependencies")  # uv adds it to `dev`
        if isinstance(older_dev_list, list):
            items_by_name[DEFAULT_GROUP] = items_by_name.get(DEFAULT_GROUP, []) + older_dev_list
        return items_by_name

    def _check_include(self, name: str, included_by: tuple[str, ...], known_names: Iterable[str]) -> None:
        if name in included_by:
            loop = (*included_by[included_by.index(name) :], name)
            raise BadRequest(
                f"The groups in {self.path} include each other in a loop: {' -> '.join(loop)}",
                hint="Delete one of those `include-group` items.",
            )
        if name not in known_names:
            raise BadRequest(
                f"The group {included_by[-1]} in {self.path} includes the group {name}, which does not exist",
                hint=f"Name one of these groups: {', '.join(known_names)}.",
            )

    def _check_lines(self, value: Any, label: str) -> list[str]:
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise BadRequest(f"{label} in {self.path} must be a list of texts in quotes", hint=_LIST_HINT)
        return [item.strip() for item in value if item.strip()]

    def _expand_own_name(self, lines: Iterable[str], seen_extras: frozenset[str]) -> tuple[str, ...]:
        own_name = normalize_name(self.written_name)
        expanded = []
        for line in lines:
            parts = split_requirement(line)
            if parts.name != own_name:
                expanded.append(line)
                continue
            for extra in parts.extras:
                if extra in seen_extras:
                    continue
                extra_lines = self._find_extra(extra)
                if extra_lines is None:
                    raise self._unknown_extra_error(line, extra)
                for extra_line in self._expand_own_name(extra_lines, seen_extras | {extra}):
                    expanded.append(_add_marker(extra_line, parts.marker))
        return tuple(dict.fromkeys(expanded))

    def _find_extra(self, extra: str) -> list[str] | None:
        for written_name, lines in self.get_table("project", "optional-dependencies").items():
            if normalize_name(written_name) == extra:
                return self._check_lines(lines, f"The extra {extra}")
        return None

    def _unknown_extra_error(self, line: str, extra: str) -> BadRequest:
        if self.is_dynamic("optional-dependencies"):
            hint = f'The extras are dynamic. Write `editable = [".[{extra}]"]` under [tool.tfenv] instead.'
        else:
            hint = "Correct the name, or add that list under [project.optional-dependencies]."
        return BadRequest(f"{self.path} asks for {line}, but it lists no extra named {extra}", hint=hint)


def list_editable_entries(values: Mapping[str, Any], tables: StandardTables) -> tuple[str, ...]:
    """Return the folders to install, given the keys of `[tool.tfenv]`. A package installs itself too."""
    entries: tuple[str, ...] = values.get("editable", ())
    if values.get("install-project", installs_itself_by_default(tables)):
        return (".", *entries)
    return entries


def installs_itself_by_default(tables: StandardTables) -> bool:
    """Tell whether the project is a package, by the same rule as uv."""
    return tables.has_build_system and tables.get_table("tool", "uv").get("package") is not False


def _add_marker(line: str, marker: str) -> str:
    if not marker:
        return line
    parts = split_requirement(line)
    if parts.marker:
        marker = f"({parts.marker}) and ({marker})"
    return parts._replace(marker=marker).line
