"""This module collects what one file uses, in plain rows that can travel between processes as JSON."""

import builtins
from typing import NamedTuple

_BUILTINS = frozenset(dir(builtins)) | {"__file__", "display", "get_ipython", "unicode", "xrange"}


class NameRow(NamedTuple):
    """A `NameUse` without its path."""

    cell: int
    line: int
    name: str
    keyword: str
    is_guarded: bool
    is_candidate: bool


class ImportRow(NamedTuple):
    """An absolute import of any module."""

    cell: int
    line: int
    module: str
    is_optional: bool
    is_guarded: bool
    members: list[str]


class FileUses(NamedTuple):
    """What was found in one file."""

    names: list[NameRow]
    imports: list[ImportRow]
    patched_names: list[str]  # those that it sets itself, as in `np.float = float`
    path_words: list[str]  # the words of its lines that mention sys.path
    problem: str  # why it was passed over, in whole or in part, or ""


class UseCollector:
    """A list of uses that keeps only the first place of each."""

    def __init__(self) -> None:
        self.cell = 0  # the cell that is being read
        self.patched_names: set[str] = set()
        self.defined_variables: set[str] = set()
        self.starred_modules: dict[str, bool] = {}  # each with whether its import is guarded
        self._names: dict[tuple[str, str, bool], tuple[int, int]] = {}
        self._free_names: dict[tuple[str, str, bool], tuple[int, int]] = {}
        self._imports: dict[tuple[str, bool, bool], ImportRow] = {}

    def add_name(self, name: str, keyword: str, line: int, is_guarded: bool) -> None:
        self._keep_first(self._names, (name, keyword, is_guarded), line)

    def add_free_name(self, name: str, keyword: str, line: int, is_guarded: bool) -> None:
        """Note a dotted name whose first part has no definition so far, so that a `*` may provide it."""
        self._keep_first(self._free_names, (name, keyword, is_guarded), line)

    def add_import(
        self, module: str, members: list[str], line: int, is_optional: bool, is_guarded: bool
    ) -> None:
        row = self._imports.setdefault(
            (module, is_optional, is_guarded), ImportRow(self.cell, line, module, is_optional, is_guarded, [])
        )
        row.members.extend(member for member in members if member not in row.members)

    def list_imports(self) -> list[ImportRow]:
        return sorted(self._imports.values())

    def list_names(self) -> list[NameRow]:
        rows = {key: NameRow._make((*place, *key, False)) for key, place in self._names.items()}
        for (name, keyword, is_guarded), place in self._free_names.items():
            variable = name.partition(".")[0]
            if variable in self.defined_variables or variable in _BUILTINS:
                continue
            for module, is_import_guarded in self.starred_modules.items():
                key = (f"{module}.{name}", keyword, is_guarded or is_import_guarded)
                rows.setdefault(key, NameRow._make((*place, *key, True)))
        return sorted(rows.values())

    def _keep_first(
        self, places: dict[tuple[str, str, bool], tuple[int, int]], key: tuple[str, str, bool], line: int
    ) -> None:
        place = (self.cell, line)
        if key not in places or place < places[key]:
            places[key] = place
