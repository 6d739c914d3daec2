"""This module finds the TensorFlow and the Python that a package states outside the table `[project]`.

`tfenv init --pyproject` reads that table by itself. Poetry's table, a setup.cfg, a setup.py and the files
of dynamic dependencies count too once the package is built, so `init` must choose versions that suit them.
"""

import os
from contextlib import suppress
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.readers.discovery import read_python_version_file
from tfenv.importer.readers.dispatch import read_dependency_file
from tfenv.importer.stated_versions import allowed_versions, find_stated_versions
from tfenv.matrix.model import Matrix
from tfenv.project.local_packages import read_folder_tables
from tfenv.project.model import PYPROJECT_FILE
from tfenv.request import Request


def read_built_versions(folder: Path, platform: str, matrix: Matrix) -> Request:
    """Return the TensorFlow and the Python that a build would ask for. Each is None if no file says."""
    tables = read_folder_tables(folder)
    if tables.get_table("project").get("dependencies") is not None:
        return Request()
    file_names = [PYPROJECT_FILE, "setup.cfg", "setup.py"]
    if _setup_py_mentions(folder, "requirements.txt"):
        file_names.append("requirements.txt")

    lines: list[Dependency] = []
    for name in file_names:
        with suppress(BadRequest):  # it is missing, or is broken in a way that the build will report
            lines += read_dependency_file(folder / name, platform).dependencies
    stated = find_stated_versions([line for line in lines if not line.optional_group], platform, matrix)
    # An import reads `==2.15` as the series, but a build means exactly what it says.
    tensorflow = str(stated.tensorflow_lines[0].specifier) if stated.tensorflow_lines else ""
    return Request(tensorflow=tensorflow or None, python=str(stated.python) or None)


def read_pinned_python(folder: Path) -> str | None:
    """Return the series of Python in a file such as `.python-version`, which uv and pyenv obey."""
    line = read_python_version_file(folder)
    if line is None:
        return None
    return str(allowed_versions([line], keep_patch=False)).removeprefix("==").removesuffix(".*")


def _setup_py_mentions(folder: Path, name: str) -> bool:
    path = folder / "setup.py"
    return os.path.isfile(path) and name.encode() in path.read_bytes()  # noqa: PTH113 - Path.is_file can raise
