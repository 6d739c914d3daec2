"""This module finds a project's `tfenv.toml` and reads it."""

import os
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.project.keys import parse_keys
from tfenv.project.model import Project
from tfenv.request import Request
from tfenv.util.documents import read_toml

PROJECT_FILE = "tfenv.toml"


def find_project(start: Path) -> Project | None:
    """Return the project in this folder, or in the nearest one above it."""
    start = start.absolute()
    for folder in (start, *start.parents):
        path = folder / PROJECT_FILE
        if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises without permission
            return read_project(path)
    return None


def read_project(path: Path) -> Project:
    """Read a project file, or raise BadRequest to say what is wrong with it."""
    # As a number, an unquoted 2.10 would be 2.1.
    document = read_toml(path, hint='Put text and versions in quotes, as in `tf = "2.8.4"`.', parse_float=str)
    values = parse_keys(document, path)
    directory = path.absolute().parent
    request = Request(
        tensorflow=values.get("tf"),
        python=values.get("python"),
        device=values.get("device", "auto"),
        backend=values.get("backend"),
        platforms=values.get("platforms", ()),
        gpus=values.get("gpus", ()),
        driver=values.get("driver"),
        glibc=values.get("glibc"),
        packages=values.get("packages", ()),
        as_of=values.get("as-of"),
    )
    return Project(
        path=path,
        directory=directory,
        name=values.get("name") or directory.name or "project",
        request=request,
        matrix_dir=_locate_matrix_dir(values.get("matrix-dir"), path),
    )


def _locate_matrix_dir(value: str | None, project_file: Path) -> Path | None:
    if value is None:
        return None
    directory = project_file.absolute().parent
    matrix_dir = directory / os.path.expanduser(value)  # noqa: PTH111 - Path.expanduser raises on ~nobody
    if not os.path.isdir(matrix_dir):  # noqa: PTH112 - Path.is_dir raises without permission
        raise BadRequest(
            f"`matrix-dir` in {project_file} names {matrix_dir}, which is not a folder",
            hint=f"Name the folder that holds `matrices/` or `recipes/`, starting from {directory}.",
        )
    return matrix_dir
