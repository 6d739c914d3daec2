"""This module finds a project's file and reads it."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.project.keys import parse_keys
from tfenv.project.local_names import add_local_packages
from tfenv.project.model import PROJECT_FILE, PYPROJECT_FILE, Project
from tfenv.project.standard_tables import StandardTables, list_editable_entries
from tfenv.request import Request
from tfenv.util.documents import get_table, parse_toml
from tfenv.util.text import MAX_INPUT_BYTES, read_text

__all__ = [
    "PROJECT_FILE",
    "PYPROJECT_FILE",
    "find_project",
    "find_project_file",
    "has_tfenv_table",
    "parse_project",
    "read_project",
]

_SYNTAX_HINT = 'Put text and versions in quotes, as in `tf = "2.8.4"`.'
# A merge by hand often leaves one of these mistakes.
_HINTS_BY_ERROR = {
    "Unclosed array": "Put a comma after each item of the list, and `]` at its end.",
    "Cannot overwrite a value": "That key is in the file twice. Join the two into one.",
}

# The start of `[tool.tfenv]` or of `tool.tfenv.tf = "2.8"`.
_TFENV_TABLE = re.compile(r"""^[ \t\[]*tool[ \t]*\.[ \t]*["']?tfenv(?![\w-])""", re.MULTILINE)


def find_project(start: Path) -> Project | None:
    """Return the project in this folder, or in the nearest one above it."""
    start = start.absolute()
    for folder in (start, *start.parents):
        path = find_project_file(folder)
        if path is not None:
            return read_project(path)
    return None


def find_project_file(folder: Path) -> Path | None:
    """Return the project file in this one folder. A `tfenv.toml` wins over `[tool.tfenv]`."""
    if os.path.isfile(folder / PROJECT_FILE):  # noqa: PTH113 - Path.is_file raises without permission
        return folder / PROJECT_FILE
    if has_tfenv_table(folder / PYPROJECT_FILE):
        return folder / PYPROJECT_FILE
    return None


def has_tfenv_table(pyproject: Path) -> bool:
    """Tell whether this file exists and has `[tool.tfenv]`. A broken file counts if it has that heading."""
    if not _mentions_tfenv(pyproject):
        return False
    text = ""
    try:
        text = read_text(pyproject)
        return "tfenv" in get_table(parse_toml(text, pyproject, hint=_SYNTAX_HINT), "tool")
    except BadRequest:
        return _TFENV_TABLE.search(text) is not None


def read_project(path: Path) -> Project:
    """Read a project file, or raise BadRequest to say what is wrong with it."""
    return parse_project(read_text(path), path)


def parse_project(text: str, path: Path) -> Project:
    """Return the project that the file at this path describes when it holds this text."""
    text = text.removeprefix("\ufeff")
    # As a number, an unquoted 2.10 would be 2.1.
    document = parse_toml(text, path, hint=_SYNTAX_HINT, parse_float=str, hints_by_error=_HINTS_BY_ERROR)
    directory = path.absolute().parent
    if path.name == PYPROJECT_FILE:
        tables = StandardTables(document, path)
        values = parse_keys(_get_tfenv_table(document, path), path)
        request = _build_pyproject_request(values, tables)
        default_name = tables.written_name
    else:
        values = parse_keys(document, path)
        request = add_local_packages(_build_request(values), values.get("editable", ()), directory)
        default_name = ""
    return Project(
        path=path,
        directory=directory,
        name=values.get("name") or default_name or directory.name or "project",
        request=request,
        matrix_dir=_locate_matrix_dir(values.get("matrix-dir"), path),
    )


def _mentions_tfenv(path: Path) -> bool:
    """Look at the bytes alone, so that the files of other projects cost almost no time."""
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises without permission
        return False
    try:
        with path.open("rb") as file:
            return b"tfenv" in file.read(MAX_INPUT_BYTES).replace(b"\0", b"")  # UTF-16 has zero bytes
    except OSError:
        return False


def _get_tfenv_table(document: dict[str, Any], path: Path) -> dict[str, Any]:
    table = get_table(document, "tool").get("tfenv")
    if not isinstance(table, dict):
        raise BadRequest(
            f"{path} has no table [tool.tfenv]",
            hint="Put tfenv's keys under a line `[tool.tfenv]`. `tfenv init --pyproject` writes that table.",
        )
    return table


def _build_request(values: dict[str, Any]) -> Request:
    return Request(
        tensorflow=values.get("tf"),
        python=values.get("python"),
        device=values.get("device", "auto"),
        backend=values.get("backend"),
        platforms=values.get("platforms", ()),
        gpus=values.get("gpus", ()),
        driver=values.get("driver"),
        glibc=values.get("glibc"),
        macos=values.get("macos"),
        packages=values.get("packages", ()),
        as_of=values.get("as-of"),
        prefer_date=values.get("prefer-date"),
        conda_packages=values.get("conda-packages", ()),
        groups=values.get("groups", ()),
    )


def _build_pyproject_request(values: dict[str, Any], tables: StandardTables) -> Request:
    from tfenv.project.versions import apply_stated_versions  # the matrix is slow to import

    entries = list_editable_entries(values, tables)
    request = replace(
        _build_request(values), packages=tables.read_dependencies(), groups=tables.read_groups()
    )
    request = add_local_packages(request, entries, tables.folder, own_tables=tables)
    if tables.is_dynamic("dependencies") and not any(local.path == "." for local in request.local_packages):
        raise BadRequest(
            f"The dependencies in {tables.path} are dynamic, so only a build of the project can list them",
            hint="List them in `dependencies` under [project]. "
            'Or let tfenv install the project: write `editable = ["."]` under [tool.tfenv].',
        )
    return apply_stated_versions(request, tables)


def _locate_matrix_dir(value: str | None, project_file: Path) -> Path | None:
    if value is None:
        return None
    directory = project_file.absolute().parent
    matrix_dir = directory / os.path.expanduser(value)  # noqa: PTH111 - Path.expanduser raises on ~nobody
    if not os.path.isdir(matrix_dir):  # noqa: PTH112 - Path.is_dir raises without permission
        raise BadRequest(
            f"`matrix-dir` in {project_file} names {matrix_dir}, which is not a folder",
            hint=f"Name the folder that holds `matrices/` or `recipes/`. The path starts from {directory}.",
        )
    return matrix_dir
