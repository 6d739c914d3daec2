"""This module reads and writes `matrices/add-ons.toml`."""

import json
from collections.abc import Iterable
from pathlib import Path

import tomli

from tfenv.matrix.records.add_ons import AddOnHistory, AddOnResult
from tfenv.matrix.rows import Row
from tfenv.util.files import write_atomically

HEADER = """\
# Which version of each add-on works beside TensorFlow. `make add-ons` writes this file. Do not edit it.
# A `result` with no `version` means that none of the tried versions works.
# A `history` gives, for each series of TensorFlow, the add-on's newest version when the next series came out.
format = 1
source = "installs on linux-64 with the calls in scripts/add_ons.toml, and the index's upload dates"
"""


def read_results(path: Path) -> tuple[list[AddOnResult], list[AddOnHistory]]:
    """Return the rows of the file, which may not exist yet."""
    tables = tomli.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    results = [AddOnResult.from_row(Row(row, str(path))) for row in tables.get("result", ())]
    histories = [AddOnHistory.from_row(Row(row, str(path))) for row in tables.get("history", ())]
    return results, histories


def write_results(path: Path, results: Iterable[AddOnResult], histories: Iterable[AddOnHistory]) -> None:
    """Write the rows in the order of their names and series, so that a diff stays small."""
    blocks = [HEADER]
    blocks += map(_render_result, sorted(results, key=lambda result: (result.name, result.series)))
    blocks += map(_render_history, sorted(histories, key=lambda history: history.name))
    write_atomically(path, "\n".join(blocks))


def _render_result(result: AddOnResult) -> str:
    needs = result.needs
    values = {
        "name": result.name,
        "tensorflow": result.series,
        "version": result.version,
        "packages": needs.packages,
        "caps": needs.caps,
        "variables": needs.variables,
        "newest_python": needs.newest_python,
    }
    values |= {f'failed."{version}"': error for version, error in result.failures.items()}
    # In JSON, a text and a list of texts are valid TOML.
    lines = [f"{key} = {json.dumps(value, default=str)}\n" for key, value in values.items() if value]
    return f"[[result]]\n{''.join(lines)}measured = {result.measured}\n"


def _render_history(history: AddOnHistory) -> str:
    pairs = ", ".join(f'"{series}" = "{version}"' for series, version in history.versions.items())
    return f'[[history]]\nname = "{history.name}"\nversions = {{ {pairs} }}\n'
