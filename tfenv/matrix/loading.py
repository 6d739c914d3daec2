"""Reads the shipped data, with a team's own rows laid over it."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from tfenv.errors import BadRequest
from tfenv.matrix import parsing
from tfenv.matrix.model import Matrix
from tfenv.matrix.rows import HINT, Row
from tfenv.util.files import read_toml
from tfenv.util.paths import shipped_data_dir, team_data_dir
from tfenv.util.requirement_lines import line_name

T = TypeVar("T")

FORMAT = 1

# Each file's tables, and the keys by which a team's row names the shipped row that it changes.
FILES: dict[str, dict[str, tuple[str, ...]]] = {
    "matrices/releases.toml": {"release": ("series",)},
    "matrices/wheels.toml": {"wheels": ("name", "version"), "companion_wheels": ("name", "version")},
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
    "recipes/caps.toml": {"cap": ("tensorflow", "requirement"), "defaults": ()},
    "recipes/stacks.toml": {
        "stack": ("name",),
        "backend": ("tensorflow", "platforms"),
        "system": ("platform",),
    },
    "recipes/companions.toml": {"companion": ("name",), "need": ("companion", "tensorflow")},
}


def load_matrix() -> Matrix:
    team = team_data_dir()
    return shipped_matrix() if team is None else _read_matrix(team)


@cache
def shipped_matrix() -> Matrix:
    """Return tfenv's own data, without a team's rows."""
    return _read_matrix(None)


def _read_matrix(team: Path | None) -> Matrix:
    if team and not any((team / folder).is_dir() for folder in ("matrices", "recipes")):
        raise BadRequest(
            f"{team} holds no folder named matrices or recipes",
            hint="Point TFENV_MATRIX_DIR, or the project's setting, at the folder that holds them.",
        )
    tables: dict[str, list[Row]] = {}
    for name, identities in FILES.items():
        shipped = _read_tables(shipped_data_dir() / name, identities)
        own = _read_tables(team / name, identities) if team and (team / name).exists() else {}
        for table, keys in identities.items():
            tables[table] = _overlay(shipped.get(table, []), own.get(table, []), keys)
    tables["stack"] = [_inherit(row, tables["stack"], ()) for row in tables["stack"]]
    if team:  # compiling the patterns is slow, so a test checks the shipped ones
        for row in (*tables["card"], *tables["ambiguous_card"], *tables["other_vendor"]):
            parsing.check_pattern(row)

    def parsed(table: str, parse: Callable[[Row], T]) -> tuple[T, ...]:
        found = tuple(parse(row) for row in tables[table])
        for row in tables[table]:
            row.finish()
        return found

    return Matrix(
        releases=tuple(sorted(parsed("release", parsing.release), key=lambda row: row.series)),
        wheels=parsed("wheels", parsing.wheels),
        families=tuple(sorted(parsed("family", parsing.family), key=lambda row: row.capability)),
        cards=parsed("card", parsing.card),
        ambiguous_cards=parsed("ambiguous_card", parsing.ambiguous_card),
        other_vendors=parsed("other_vendor", parsing.other_vendor),
        other_builds=parsed("other_build", parsing.other_build),
        drivers=parsed("driver", parsing.driver),
        caps=parsed("cap", parsing.cap),
        stacks=parsed("stack", parsing.stack),
        backends=parsed("backend", parsing.backend),
        systems=parsed("system", parsing.system),
        defaults=parsed("defaults", parsing.defaults)[0],
        companions=parsed("companion", parsing.companion),
        companion_wheels=parsed("companion_wheels", parsing.wheels),
        needs=parsed("need", parsing.need),
        limits=parsed("limit", parsing.limit),
        kernels=tuple(sorted(parsed("kernels", parsing.kernels), key=lambda row: row.version)),
    )


def _read_tables(path: Path, known: dict[str, tuple[str, ...]]) -> dict[str, list[Row]]:
    document = read_toml(path, hint=HINT)
    document.pop("source", None)
    if (version := document.pop("format", FORMAT)) != FORMAT:
        raise BadRequest(
            f"{path} has format {version!r}, and this tfenv reads format {FORMAT}", hint="Upgrade tfenv."
        )
    tables = {}
    for table, value in document.items():
        rows = value if isinstance(value, list) else [value]
        if table not in known or not all(isinstance(row, dict) for row in rows):
            allowed = ", ".join(f"[[{name}]]" for name in known)
            raise BadRequest(f"{path}: `{table}` is not one of this file's tables, {allowed}", hint=HINT)
        tables[table] = [Row(row, f"{path}, {table} {number}") for number, row in enumerate(rows, 1)]
    return tables


def _overlay(shipped: list[Row], own: list[Row], keys: tuple[str, ...]) -> list[Row]:
    """A team's row changes the keys that it gives. Its new rows come first, so that they win."""
    if not own:
        return shipped

    def identity(row: Row) -> tuple[str, ...]:
        texts = ((key, str(row.values.get(key))) for key in keys)
        return tuple(line_name(text) if key == "requirement" else text for key, text in texts)

    rows = {identity(row): row for row in shipped}
    added = []
    for row in own:
        if base := rows.get(identity(row)):
            rows[identity(row)] = Row({**base.values, **row.values}, row.place)
        else:
            added.append(row)
    return [*added, *rows.values()]


def _inherit(row: Row, stacks: list[Row], seen: tuple[str, ...]) -> Row:
    """`extends` copies another stack. A wheel that this row pins takes the place of the other's pin."""
    name = row.optional("extends", str)
    if name is None:
        return row
    found = next((other for other in stacks if other.values.get("name") == name), None)
    if found is None or name in seen:
        raise row.fault("extends", f"names {name!r}, which is no stack, or extends this one")
    base = _inherit(found, stacks, (*seen, name))
    pins = {line_name(line): line for line in (*base.each("pip", str), *row.each("pip", str))}
    values: dict[str, Any] = {**base.values, **row.values, "pip": list(pins.values())}
    del values["extends"]
    return Row(values, row.place)
