"""This module finds the file that lists a project's packages, and any file that names its Python."""

import os
import re
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.model import DependencyFile
from tfenv.importer.readers.dispatch import SUPPORTED_FILES, read_dependency_file
from tfenv.importer.readers.local_lines import explain_local_lines
from tfenv.importer.stated_versions import names_python, names_tensorflow
from tfenv.importer.syntax.tables import parse_python_range
from tfenv.util.text import read_text

# Best first: a conda file names the Python too, and a list pins more than a package's metadata does.
_FILE_PATTERNS = (
    "environment.y*ml",
    "requirements.txt",
    "pipfile",
    "pyproject.toml",
    "setup.cfg",
    "*env*.y*ml",
    "conda*.y*ml",
    "*requirements*.txt",
    "requirements*.in",
    "requirements/*.txt",
)
# A lock comes after all of those, since it does not show which packages the project itself asked for.
_LOCK_PATTERNS = ("conda-lock.y*ml", "pylock.toml", "*conda-lock.y*ml", "pylock.*.toml")

_PYTHON_VERSION_FILES = (".python-version", "runtime.txt")
# The series in pyenv's `3.9.7` or Heroku's `python-3.9.7`.
_PYTHON_SERIES = re.compile(r"\s*(?:python-)?(?P<series>\d\.\d\d?)\b")


def read_project(path: Path, platform: str) -> DependencyFile:
    """Read a project's file or, given a folder, the best file in it.

    If that file does not name a Python, one is added from a file such as `.python-version` beside it.
    """
    is_folder = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises on a name that is too long
    file = _read_best_file(path, platform) if is_folder else read_dependency_file(path, platform)
    file = explain_local_lines(file)
    if any(names_python(dependency) for dependency in file.dependencies):
        return file
    python = read_python_version_file(file.path.parent)
    if python is None:
        return file
    return replace(file, dependencies=(python, *file.dependencies))


def find_lock_files(folder: Path) -> list[Path]:
    """Return the files in a folder that are named like a lock, best first."""
    return _matching_files(folder, _LOCK_PATTERNS)


def read_python_version_file(folder: Path) -> Dependency | None:
    """Return the Python that a file such as `.python-version` in this folder names."""
    for name in _PYTHON_VERSION_FILES:
        path = folder / name
        if not path.is_file():
            continue
        match = _PYTHON_SERIES.match(read_text(path))
        if match:
            return parse_python_range(match["series"], original_text=f"{name}: {match['series']}")
    return None


def _read_best_file(folder: Path, platform: str) -> DependencyFile:
    """Return the first file that requires TensorFlow, or else the one that comes closest."""
    other_files = []
    errors = []
    locks = find_lock_files(folder)
    lists = [path for path in _matching_files(folder, _FILE_PATTERNS) if path not in locks]
    for path in (*lists, *locks):
        try:
            file = read_dependency_file(path, platform)
        except BadRequest as error:
            # Skipping the very file that names TensorFlow would bring back some other environment.
            if _may_name_tensorflow(path):
                raise
            errors.append(error)
            continue
        if any(names_tensorflow(line) and not line.optional_group for line in file.dependencies):
            return file
        other_files.append(file)

    if other_files:
        return max(other_files, key=_usefulness)
    if errors:
        raise errors[0]
    raise _no_file_error(folder)


def _matching_files(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    """Return the files in the folder that match the patterns, in the order of the patterns."""
    paths = sorted(path for path in (*folder.iterdir(), *folder.glob("requirements/*")) if path.is_file())
    matches = []
    for pattern in patterns:
        for path in paths:
            relative_name = path.relative_to(folder).as_posix().lower()
            if fnmatchcase(relative_name, pattern) and path not in matches:
                matches.append(path)
    return matches


def _may_name_tensorflow(path: Path) -> bool:
    try:
        return "tensorflow" in read_text(path).lower()
    except BadRequest:
        return True


def _usefulness(file: DependencyFile) -> tuple[bool, bool]:
    """Rank a file with an optional TensorFlow above one with none, and any file above an empty one."""
    has_tensorflow = any(names_tensorflow(dependency) for dependency in file.dependencies)
    return has_tensorflow, bool(file.dependencies)


def _no_file_error(folder: Path) -> BadRequest:
    context = f"tfenv looks for {SUPPORTED_FILES}."
    hint = "If the file has another name, give `--from` the path of the file."
    if (folder / "setup.py").is_file():
        context += " It never runs setup.py."
        hint = "Copy `install_requires` from setup.py into requirements.txt."
    return BadRequest(f"{folder} has no file that lists a project's packages", context=context, hint=hint)
