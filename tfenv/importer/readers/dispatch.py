"""This module reads one file, choosing its reader by the file's name and, failing that, its content."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.model import DependencyFile, FileKind
from tfenv.importer.readers.documents import INVALID_FILE_HINT, lookup
from tfenv.importer.readers.environment_yml import read_environment_yml
from tfenv.importer.readers.file_names import classify
from tfenv.importer.readers.locks import read_conda_lock, read_pylock_toml
from tfenv.importer.readers.pipfile import read_pipfile
from tfenv.importer.readers.pyproject_toml import read_pyproject_toml
from tfenv.importer.readers.requirements_txt import read_requirements_txt
from tfenv.importer.readers.setup_cfg import read_setup_cfg
from tfenv.util.documents import read_toml, read_yaml
from tfenv.util.text import read_text

MAX_DEPENDENCIES = 5000
SUPPORTED_FILES = (
    "requirements.txt, environment.yml, pyproject.toml, Pipfile, setup.cfg, conda-lock.yml and pylock.toml"
)

# The line `dependencies:`, which shows a conda file under any name.
_CONDA_DEPENDENCIES_KEY = re.compile(r"^dependencies:", re.MULTILINE)


def read_dependency_file(path: Path, platform: str, *, root: Path | None = None) -> DependencyFile:
    """Read a file of any supported kind. Raise `BadRequest` if it is invalid, or of another kind.

    Of a lock that lists each platform apart, only this platform's packages are read.
    """
    named_file = classify(path.absolute().as_posix())
    kind = named_file.kind if named_file else FileKind.LIST
    if kind > FileKind.LIST:
        raise _unsupported_file_error(path)
    dependencies = tuple(islice(_read_dependencies(path, platform), MAX_DEPENDENCIES + 1))
    if len(dependencies) > MAX_DEPENDENCIES:
        raise BadRequest(
            f"{path} has more than the limit of {MAX_DEPENDENCIES} lines",
            hint="Check that this is the file that you meant.",
        )
    return DependencyFile(path, dependencies, kind)


def _read_dependencies(path: Path, platform: str) -> Iterator[Dependency]:
    name = path.name.lower()
    if name.endswith((".py", ".ipynb", ".lock")):
        raise _unsupported_file_error(path)
    if name.endswith((".cfg", ".ini")):
        return read_setup_cfg(path)
    if name.endswith(".toml") or name.startswith("pipfile"):
        # Floats stay text, or a bare version such as 3.10 would become 3.1.
        document = read_toml(path, hint=INVALID_FILE_HINT, parse_float=str)
        if lookup(document, "lock-version") is not None:
            return read_pylock_toml(path, document)
        if name.endswith(".toml") and lookup(document, "packages") is None:
            return read_pyproject_toml(path, document)
        return read_pipfile(document)
    text = read_text(path)
    if name.endswith((".yml", ".yaml")) or _CONDA_DEPENDENCIES_KEY.search(text):
        document = read_yaml(path, hint=INVALID_FILE_HINT)
        if isinstance(lookup(document, "package"), list):
            return read_conda_lock(document, platform)
        return read_environment_yml(path, document)
    return read_requirements_txt(path, text)


def _unsupported_file_error(path: Path) -> BadRequest:
    message = f"tfenv does not read {path.name}"
    if path.name.lower().endswith(".py"):
        message += ", because it never runs a project's code"
    if path.name.lower() == "uv.lock":
        return BadRequest(message, hint="Run `uv export -o pylock.toml`, and give `--from` that file.")
    return BadRequest(message, hint=f"Give `--from` one of these files: {SUPPORTED_FILES}.")
