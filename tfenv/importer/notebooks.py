"""This module reads the code cells of a Jupyter notebook, with their saved output."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.progress import format_size
from tfenv.util.documents import get_list, get_table

MAX_NOTEBOOK_BYTES = 50 * 10**6  # saved images make a notebook far larger than its code

# Of a longer output, the start and the end are kept: pip names what it installed on its last line.
_MAX_OUTPUT_CHARACTERS = 20_000
_REMEMBERED_NOTEBOOKS = 2048
_PYTHON_VERSION = re.compile(r"\d\.\d{1,2}(\.\d{1,2})?")
_HINT = "Open the notebook in Jupyter, and save it again."


@dataclass(frozen=True)
class Cell:
    """A code cell."""

    number: int  # from 1, counting code cells only
    source: str
    output_text: str  # what it printed, its plain-text results and its errors


@dataclass(frozen=True)
class Notebook:
    """The parts of a notebook that show what it needs."""

    cells: tuple[Cell, ...]  # none if the notebook is in another language, such as R
    python: str  # the version that last ran it, such as "3.6.9", or "" if it does not say


def read_notebook(path: Path) -> Notebook:
    """Read a notebook of format 3 or 4. Several readers ask for it, and it is parsed only once."""
    try:
        status = path.stat()
        if status.st_size > MAX_NOTEBOOK_BYTES:
            raise BadRequest(
                f"{path} is larger than the limit of {format_size(MAX_NOTEBOOK_BYTES)}",
                hint="Clear the notebook's output in Jupyter, and save it again.",
            )
        return _parse_notebook(path, (status.st_ino, status.st_mtime_ns, status.st_size))
    except OSError as error:
        raise BadRequest(f"Cannot read {path}: {error.strerror}", hint="Check the path.") from error


@lru_cache(maxsize=_REMEMBERED_NOTEBOOKS)
def _parse_notebook(path: Path, _revision: tuple[int, int, int]) -> Notebook:
    """Parse a notebook. The revision is part of the cache's key, so that an edited file is read again."""
    with path.open("rb") as file:
        raw = file.read(MAX_NOTEBOOK_BYTES)
    try:
        document = json.loads(raw.decode(json.detect_encoding(raw), errors="replace"), strict=False)
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"{path} is not a valid notebook", context=str(error), hint=_HINT) from error
    if not isinstance(document, dict) or not document.keys() & {"cells", "worksheets"}:
        raise BadRequest(f"{path} is not a valid notebook", context="It has no cells.", hint=_HINT)

    language = get_table(document, "metadata", "language_info")
    if "python" not in str(language.get("name") or "python").lower():
        return Notebook((), "")
    version = _PYTHON_VERSION.match(str(language.get("version", "")))
    return Notebook(_read_code_cells(document), version[0] if version else "")


def _read_code_cells(document: dict[str, Any]) -> tuple[Cell, ...]:
    # Format 3 keeps its cells in worksheets, and calls their source `input`.
    sheets = _tables(document.get("worksheets")) or [document]
    cells = [cell for sheet in sheets for cell in _tables(sheet.get("cells"))]
    code_cells = [cell for cell in cells if cell.get("cell_type") == "code"]
    return tuple(
        Cell(number, _join_lines(cell.get("source", cell.get("input"))), _read_output(cell))
        for number, cell in enumerate(code_cells, start=1)
    )


def _read_output(cell: dict[str, Any]) -> str:
    parts = []
    for output in _tables(cell.get("outputs")):
        parts.append(_join_lines(output.get("text")))
        parts.append(_join_lines(get_table(output, "data").get("text/plain")))
        parts += [line for line in get_list(output.get("traceback")) if isinstance(line, str)]
    text = "\n".join(part.removesuffix("\n") for part in parts if part)
    if len(text) <= _MAX_OUTPUT_CHARACTERS:
        return text
    half = _MAX_OUTPUT_CHARACTERS // 2
    return f"{text[:half]}\n...\n{text[-half:]}"


def _tables(value: Any) -> list[dict[str, Any]]:
    return [item for item in get_list(value) if isinstance(item, dict)]


def _join_lines(value: Any) -> str:
    """Return a notebook's text, which it stores as one string or as a list of lines."""
    text = "".join(line for line in get_list(value) if isinstance(line, str))
    return text.replace("\r\n", "\n")
