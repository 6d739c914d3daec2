"""This module parses one Python file or one notebook's cells, and lists what it uses.

It runs in worker processes too, so it and the modules that it imports need only the standard library.
"""

import ast
import gc
import json
import re
import symtable
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from tfenv.importer.code.guards import VERSION_WORDS
from tfenv.importer.code.magics import blank_magics
from tfenv.importer.code.outline import make_outline
from tfenv.importer.code.statements import StatementReader
from tfenv.importer.code.uses import FileUses, UseCollector

MAX_FILE_MEGABYTES = 2  # a larger file is generated code or data
MAX_FILE_BYTES = MAX_FILE_MEGABYTES * 10**6

# Null bytes give ValueError on some Pythons, and the parser reports deep nesting as either of the last two.
_PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
_ALWAYS_SAFE_CHARACTERS = 20_000
_PYTHON_2_MESSAGE = re.compile("Missing parentheses in call|multiple exception types|leading zeros")
_PYTHON_2_LINE = re.compile(r"""\b(print|exec)\s*["'>]|\b(except|raise) +[\w.]+ *,|\bur["']|\dL\b| <> """)
_PATH_LINE = re.compile(r"sys\.path\b.*")
_WORD = re.compile(r"[\w-]+")


class Job(NamedTuple):
    """A file to read."""

    path: str  # the full path
    cells: Sequence[str] | None  # a notebook's code cells, or None for a Python file
    use_outline: bool = False


def scan_files(jobs: Sequence[Job]) -> list[FileUses]:
    """Read each file in this process."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # old code is full of escapes such as "\d", which the parser warns of
        return [_scan_file(job) if job.cells is None else _scan_cells(job.cells) for job in jobs]


def serve_jobs() -> None:
    """Read the files that are listed on stdin, and print what they use. This runs in a worker process."""
    jobs = [Job(*job) for job in json.load(sys.stdin)]
    # Each syntax tree would set off the collector many times. Collecting between files is enough.
    gc.disable()
    results = []
    for job in jobs:
        results += scan_files([job])
        gc.collect(0)
    sys.stdout.write(json.dumps(results))


def passed_over(reason: str) -> FileUses:
    return FileUses(names=[], imports=[], patched_names=[], path_words=[], problem=reason)


def _scan_file(job: Job) -> FileUses:
    try:
        with Path(job.path).open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        return passed_over(f"it cannot be read ({error.strerror})")
    if len(raw) > MAX_FILE_BYTES:
        return passed_over(f"it is larger than {MAX_FILE_MEGABYTES} MB")
    if b"\0" in raw:
        return passed_over("it is binary, or is not saved as UTF-8")

    source = _decode(raw)
    uses = UseCollector()
    try:
        reader = _start_reader(uses, source)
        if not (job.use_outline and _read_outline(reader, source)):
            reader.read_module(_parse(source))
    except _PARSE_ERRORS as error:
        line = f" (line {error.lineno})" if isinstance(error, SyntaxError) and error.lineno else ""
        return passed_over(f"it {_describe(error)}{line}")
    return _to_file_uses(uses, source, problem="")


def _scan_cells(cells: Sequence[str]) -> FileUses:
    source = "\n".join(cells)
    if len(source) > MAX_FILE_BYTES:
        return passed_over(f"its code is larger than {MAX_FILE_MEGABYTES} MB")
    uses = UseCollector()
    reader = _start_reader(uses, source)
    problems = []
    for number, cell in enumerate(cells, start=1):
        uses.cell = number
        try:
            reader.read_module(_parse_cell(cell))
        except _PARSE_ERRORS as error:
            problems.append(f"its cell {number} {_describe(error)}")
    if len(problems) > 1:
        problems[0] += f" ({len(problems)} of its {len(cells)} cells cannot be read)"
    return _to_file_uses(uses, source, problem=problems[0] if problems else "")


def _decode(raw: bytes) -> str:
    """Decode a file as Python does. If that fails, the fault is most often in a comment, so carry on."""
    try:
        return decode_source(raw)
    except (SyntaxError, ValueError, LookupError):
        return raw.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def _read_outline(reader: StatementReader, source: str) -> bool:
    """Read a file by way of its outline. Return False, with nothing read, if it must be parsed whole."""
    outline = make_outline(source)
    if outline is None:
        return False
    try:
        module = _parse(outline.source)
    except SyntaxError:
        return False
    reader.read_module(module)
    for use, line in outline.plain_uses.items():
        reader.add_plain_use(use.variable, use.suffix, use.keyword, line)
    return True


def _parse(source: str) -> ast.Module:
    if sys.version_info < (3, 11) and len(source) > _ALWAYS_SAFE_CHARACTERS:
        # There, `ast.parse` crashes Python on a sum of 100,000 terms. This raises RecursionError first.
        with suppress(SyntaxError):
            symtable.symtable(source, "", "exec")
    return ast.parse(source)


def _parse_cell(cell: str) -> ast.Module:
    # The cell as it is comes first: in valid Python, a line that starts with `%` is no command.
    try:
        return _parse(cell)
    except SyntaxError:
        return _parse(blank_magics(cell))


def _start_reader(uses: UseCollector, source: str) -> StatementReader:
    return StatementReader(uses, reads_versions=any(word in source for word in VERSION_WORDS))


def _describe(error: Exception) -> str:
    if isinstance(error, RecursionError | MemoryError):
        return "is nested too deeply"
    if isinstance(error, SyntaxError) and (
        _PYTHON_2_MESSAGE.match(error.msg) or _PYTHON_2_LINE.search(error.text or "")
    ):
        return "is Python 2 code"
    return "has a syntax error"


def _to_file_uses(uses: UseCollector, source: str, *, problem: str) -> FileUses:
    path_words = _WORD.findall(" ".join(_PATH_LINE.findall(source)))
    return FileUses(uses.list_names(), uses.list_imports(), sorted(uses.patched_names), path_words, problem)
