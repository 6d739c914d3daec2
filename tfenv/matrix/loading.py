"""This module builds the matrix from tfenv's own rows, with a team's rows laid over them."""

from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from tfenv.errors import BadRequest
from tfenv.matrix import records
from tfenv.matrix.add_ons import group_add_ons
from tfenv.matrix.card_names import compile_word_pattern
from tfenv.matrix.data_files import read_data_file
from tfenv.matrix.kernels import WheelKernels
from tfenv.matrix.model import Matrix
from tfenv.matrix.rows import ROW_HINT, Row
from tfenv.util.paths import shipped_data_dir, team_data_dir
from tfenv.util.requirement_lines import parse_requirement_name

T = TypeVar("T")
Tables = dict[str, list[Row]]  # the rows of each table, by the table's name

# Each file's tables. With each table go the keys that identify a row: a team's row changes the shipped row
# that has the same values for them.
MATRIX_FILES: dict[str, dict[str, tuple[str, ...]]] = {
    "matrices/releases.toml": {"release": ("series",)},
    "matrices/wheels.toml": {
        "wheels": ("name", "version"),
        "companion_wheels": ("name", "version"),
        "small_wheels": ("name", "version"),
    },
    "matrices/kernels.toml": {"kernels": ("version", "platform")},
    "matrices/gpus.toml": {
        "family": ("name",),
        "card": ("pattern",),
        "ambiguous_card": ("pattern",),
        "other_vendor": ("name",),
        "other_build": ("name",),
    },
    "matrices/drivers.toml": {"driver": ("cuda",)},
    "matrices/limits.toml": {"limit": ("task", "tensorflow")},
    "matrices/add-ons.toml": {"result": ("name", "tensorflow"), "history": ("name",)},
    "recipes/caps.toml": {"cap": ("tensorflow", "requirement"), "defaults": ()},
    "recipes/stacks.toml": {
        "stack": ("name",),
        "backend": ("tensorflow", "platforms"),
        "system": ("platform",),
    },
    "recipes/companions.toml": {"companion": ("name",), "need": ("companion", "tensorflow")},
}
_TABLES_WITH_PATTERNS = ("card", "ambiguous_card", "other_vendor")


def load_matrix() -> Matrix:
    """Return tfenv's own data, together with a team's rows if `TFENV_MATRIX_DIR` names their folder."""
    team_folder = team_data_dir()
    if team_folder is None:
        return shipped_matrix()
    if not (team_folder / "matrices").is_dir() and not (team_folder / "recipes").is_dir():
        raise BadRequest(
            f"{team_folder} has no folder named matrices or recipes",
            hint="Set TFENV_MATRIX_DIR, or `matrix-dir` in the project file, to the folder that has them.",
        )
    tables = _read_tables(team_folder)
    _check_patterns(tables)
    return _build_matrix(tables)


@cache
def shipped_matrix() -> Matrix:
    """Return tfenv's own data, without a team's rows."""
    return _build_matrix(_read_tables(team_folder=None))


def _read_tables(team_folder: Path | None) -> Tables:
    tables: Tables = {}
    for filename, identifying_keys in MATRIX_FILES.items():
        shipped = _read_file(shipped_data_dir(), filename, identifying_keys.keys())
        team = _read_file(team_folder, filename, identifying_keys.keys()) if team_folder else {}
        for table, keys in identifying_keys.items():
            tables[table] = _overlay(shipped.get(table, []), team.get(table, []), keys)
    stacks = tables["stack"]
    tables["stack"] = [_expand_stack(row, stacks) for row in stacks]
    return tables


def _read_file(folder: Path, filename: str, known_tables: Collection[str]) -> Tables:
    """Return the tables of one file, or none if the folder does not have that file."""
    file = read_data_file(folder, filename, hint=ROW_HINT)
    if file is None:
        return {}
    tables = {}
    for table, value in file.content.items():
        if table == "source":  # it says where the whole file's facts come from
            continue
        rows = value if isinstance(value, list) else [value]
        if table not in known_tables or not all(isinstance(row, dict) for row in rows):
            allowed = ", ".join(f"[[{name}]]" for name in known_tables)
            raise BadRequest(
                f"{file.path}: `{table}` is not one of this file's tables, {allowed}", hint=ROW_HINT
            )
        tables[table] = [Row(row, f"{file.path}, {table} {number}") for number, row in enumerate(rows, 1)]
    return tables


def _overlay(shipped_rows: list[Row], team_rows: list[Row], keys: tuple[str, ...]) -> list[Row]:
    """Lay a team's rows over the shipped rows of one table.

    A row that matches a shipped one changes only the keys that it gives. New rows go first, so that they win.
    """
    if not team_rows:
        return shipped_rows
    rows_by_identity = {_identity(row, keys): row for row in shipped_rows}
    new_rows = []
    for team_row in team_rows:
        identity = _identity(team_row, keys)
        if identity in rows_by_identity:
            merged_values = {**rows_by_identity[identity].values, **team_row.values}
            rows_by_identity[identity] = Row(merged_values, team_row.place)
        else:
            new_rows.append(team_row)
    return [*new_rows, *rows_by_identity.values()]


def _identity(row: Row, keys: tuple[str, ...]) -> tuple[str, ...]:
    parts = []
    for key in keys:
        text = str(row.values.get(key))
        if key == "requirement":
            text = parse_requirement_name(
                text
            )  # so that a team's `numpy<1.24` replaces the shipped `numpy<2`
        parts.append(text)
    return tuple(parts)


def _expand_stack(row: Row, stacks: list[Row], visited_names: tuple[str, ...] = ()) -> Row:
    """Fill in a stack's row from the stack that it `extends`. Its pins replace the other's, name by name."""
    parent_name = row.optional("extends", str)
    if parent_name is None:
        return row
    candidates = [stack for stack in stacks if stack.values.get("name") == parent_name]
    if not candidates or parent_name in visited_names:
        raise row.error(
            "extends", f"names {parent_name!r}, which is not the name of a `[[stack]]`, or extends this one"
        )
    parent = _expand_stack(candidates[0], stacks, (*visited_names, parent_name))

    lines = parent.items("pip", str) + row.items("pip", str)
    pins_by_name = {parse_requirement_name(line): line for line in lines}
    values: dict[str, Any] = {**parent.values, **row.values, "pip": list(pins_by_name.values())}
    del values["extends"]
    return Row(values, row.place)


def _check_patterns(tables: Tables) -> None:
    """Compile every pattern. That is slow, so it is done only for a team; a test checks the shipped ones."""
    for table in _TABLES_WITH_PATTERNS:
        for row in tables[table]:
            row.required("pattern", compile_word_pattern)


def _build_matrix(tables: Tables) -> Matrix:
    releases = _parse_rows(tables["release"], records.Release.from_row)
    families = _parse_rows(tables["family"], records.GpuFamily.from_row)
    kernels = _parse_rows(tables["kernels"], WheelKernels.from_row)
    add_ons = group_add_ons(
        _parse_rows(tables["result"], records.AddOnResult.from_row),
        _parse_rows(tables["history"], records.AddOnHistory.from_row),
    )
    measured_needs = [need for add_on in add_ons for need in add_on.list_measured_needs()]
    return Matrix(
        releases=tuple(sorted(releases, key=lambda release: release.series)),
        wheels=_parse_rows(tables["wheels"], records.WheelSet.from_row),
        kernels=tuple(sorted(kernels, key=lambda row: row.version)),
        limits=_parse_rows(tables["limit"], records.Limitation.from_row),
        families=tuple(sorted(families, key=lambda family: family.capability)),
        cards=_parse_rows(tables["card"], records.CardPattern.from_row),
        ambiguous_cards=_parse_rows(tables["ambiguous_card"], records.AmbiguousCard.from_row),
        other_vendors=_parse_rows(tables["other_vendor"], records.OtherVendor.from_row),
        other_builds=_parse_rows(tables["other_build"], records.OtherBuild.from_row),
        drivers=_parse_rows(tables["driver"], records.DriverRequirement.from_row),
        caps=_parse_rows(tables["cap"], records.Cap.from_row),
        defaults=_parse_rows(tables["defaults"], records.Defaults.from_row)[0],
        stacks=_parse_rows(tables["stack"], records.CudaStack.from_row),
        backends=_parse_rows(tables["backend"], records.DefaultBackend.from_row),
        systems=_parse_rows(tables["system"], records.OsVersions.from_row),
        companions=_parse_rows(tables["companion"], records.Companion.from_row),
        companion_wheels=_parse_rows(tables["companion_wheels"], records.WheelSet.from_row),
        needs=(*_parse_rows(tables["need"], records.CompanionNeed.from_row), *measured_needs),
        add_ons=add_ons,
        small_wheels=_parse_rows(tables["small_wheels"], records.WheelSet.from_row),
    )


def _parse_rows(rows: list[Row], from_row: Callable[[Row], T]) -> tuple[T, ...]:
    parsed_rows = []
    for row in rows:
        parsed_rows.append(from_row(row))
        row.reject_unread_keys()
    return tuple(parsed_rows)
