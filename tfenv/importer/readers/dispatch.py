"""This module reads one file, choosing its reader by the file's name and, failing that, its content."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.model import DependencyFile, FileKind
from tfenv.importer.readers.ci_files import read_ci_file
from tfenv.importer.readers.dockerfile import read_dockerfile
from tfenv.importer.readers.documents import INVALID_FILE_HINT, lookup, normalize_own_name
from tfenv.importer.readers.environment_yml import read_environment_yml
from tfenv.importer.readers.file_names import classify
from tfenv.importer.readers.locks import read_conda_lock, read_pylock_toml
from tfenv.importer.readers.notebook import read_notebook_lines
from tfenv.importer.readers.pipfile import read_pipfile
from tfenv.importer.readers.pipfile_lock import read_pipfile_lock
from tfenv.importer.readers.poetry_lock import read_poetry_lock
from tfenv.importer.readers.pyproject_toml import read_own_name, read_pyproject_toml
from tfenv.importer.readers.readme import read_readme
from tfenv.importer.readers.requirements_txt import logical_lines, read_requirements_txt
from tfenv.importer.readers.setup_cfg import read_setup_cfg
from tfenv.importer.readers.setup_py.reader import read_setup_py
from tfenv.importer.readers.tox_ini import read_tox_ini
from tfenv.importer.readers.uv_lock import read_uv_lock
from tfenv.importer.syntax.pip import parse_pip_requirement
from tfenv.progress import format_size
from tfenv.util.documents import get_list, read_ini, read_toml, read_yaml
from tfenv.util.text import read_text

MAX_DEPENDENCIES = 5000
MAX_SCRIPT_BYTES = 10**6  # of a Dockerfile, a CI file or a README
SUPPORTED_FILES = (
    "requirements.txt, environment.yml, pyproject.toml, Pipfile, setup.cfg, setup.py, "
    "a lock of uv, Poetry, Pipenv or conda-lock, pylock.toml, a Dockerfile, a CI file, a README or a notebook"
)

# The line `dependencies:`, which shows a conda file under any name.
_CONDA_DEPENDENCIES_KEY = re.compile(r"^dependencies:", re.MULTILINE)
# The line `jobs:`, which shows a CI file under any name.
_CI_JOBS_KEY = re.compile(r"^jobs:", re.MULTILINE)


def read_dependency_file(path: Path, platform: str, *, root: Path | None = None) -> DependencyFile:
    """Read a file of any supported kind. Raise `BadRequest` if it is invalid, or of another kind.

    Of a lock that lists each platform apart, only this platform's packages are read. `root` is the
    project's folder, if the file was found in one and was not named by the user.
    """
    named_file = classify(path.absolute().as_posix())
    kind = named_file.kind if named_file else _guess_kind(path)
    if root is None and kind is FileKind.README and _is_list_of_packages(path):
        kind = FileKind.LIST
    if kind > FileKind.LIST:
        # A workflow in `.github/workflows` names files from the top of the project.
        own_folder = path.absolute().parents[2] if ".github" in path.absolute().parts[-3:-2] else path.parent
        return _collect(path, _read_install_lines(path, kind, root or own_folder), kind)

    name = path.name.lower()
    if name == "setup.py":
        return _check_length(read_setup_py(path, root or path.parent))
    if name.endswith(".lock"):
        return _check_length(replace(_read_tool_lock(path, root or path.parent), kind=FileKind.LOCK))
    if name.endswith(".py"):
        raise _unsupported_file_error(path)
    if name.endswith((".cfg", ".ini")):
        document = read_ini(path, hint=INVALID_FILE_HINT)
        own_name = normalize_own_name(lookup(document, "metadata", "name"))
        return _collect(path, read_setup_cfg(path, document, root), own_name=own_name)
    if name.endswith(".toml") or name.startswith("pipfile"):
        return _read_toml_file(path, root)
    return _read_text_file(path, platform, root)


def _guess_kind(path: Path) -> FileKind:
    """Return the kind of a file whose name tfenv does not look for."""
    suffix = path.suffix.lower()
    if suffix in (".md", ".rst"):
        return FileKind.README
    if suffix in (".yml", ".yaml") and _CI_JOBS_KEY.search(read_text(path)):
        return FileKind.CI
    return FileKind.LIST


def _is_list_of_packages(path: Path) -> bool:
    """Tell whether a file such as `install.txt` is a requirements file after all."""
    if path.suffix != ".txt":
        return False
    lines = islice(logical_lines(read_text(path)), MAX_DEPENDENCIES)
    return all(line.startswith("-") or not parse_pip_requirement(line).dropped for line in lines)


def _read_install_lines(path: Path, kind: FileKind, root: Path) -> Iterable[Dependency]:
    if kind is FileKind.NOTEBOOK:
        return read_notebook_lines(path, root)
    text = read_text(path)
    if len(text) > MAX_SCRIPT_BYTES:
        raise BadRequest(
            f"{path} is larger than the limit of {format_size(MAX_SCRIPT_BYTES)}",
            hint="Check that this is the right file.",
        )
    if kind is FileKind.DOCKERFILE:
        return read_dockerfile(path, text, root)
    if kind is FileKind.README:
        return read_readme(path, text, root)
    return read_tox_ini(path, text, root) if path.suffix == ".ini" else read_ci_file(path, root)


def _read_tool_lock(path: Path, root: Path) -> DependencyFile:
    name = path.name.lower()
    if "pipfile" in name:
        return _collect(path, read_pipfile_lock(path))
    if not name.endswith(("uv.lock", "poetry.lock")):
        raise _unsupported_file_error(path)
    document = read_toml(path, hint=INVALID_FILE_HINT, parse_float=str)
    if len(get_list(lookup(document, "package"))) > MAX_DEPENDENCIES:
        raise _too_long_error(path)
    return (
        read_uv_lock(path, document) if name.endswith("uv.lock") else read_poetry_lock(path, document, root)
    )


def _read_toml_file(path: Path, root: Path | None) -> DependencyFile:
    # Floats stay text, or a bare version such as 3.10 would become 3.1.
    document = read_toml(path, hint=INVALID_FILE_HINT, parse_float=str)
    if lookup(document, "lock-version") is not None:
        return _collect(path, read_pylock_toml(path, document), FileKind.LOCK)
    if path.suffix.lower() == ".toml" and lookup(document, "packages") is None:
        return _collect(path, read_pyproject_toml(path, document, root), own_name=read_own_name(document))
    return _collect(path, read_pipfile(document))


def _read_text_file(path: Path, platform: str, root: Path | None) -> DependencyFile:
    text = read_text(path)
    if path.suffix.lower() not in (".yml", ".yaml") and not _CONDA_DEPENDENCIES_KEY.search(text):
        return _collect(path, read_requirements_txt(path, text, root))
    document = read_yaml(path, hint=INVALID_FILE_HINT)
    if isinstance(lookup(document, "package"), list):
        return _collect(path, read_conda_lock(document, platform), FileKind.LOCK)
    return _collect(path, read_environment_yml(path, document, root))


def _collect(
    path: Path, lines: Iterable[Dependency], kind: FileKind = FileKind.LIST, *, own_name: str = ""
) -> DependencyFile:
    return _check_length(DependencyFile(path, tuple(islice(lines, MAX_DEPENDENCIES + 1)), kind, own_name))


def _check_length(file: DependencyFile) -> DependencyFile:
    if len(file.dependencies) > MAX_DEPENDENCIES:
        raise _too_long_error(file.path)
    return file


def _too_long_error(path: Path) -> BadRequest:
    return BadRequest(
        f"{path} has more than the limit of {MAX_DEPENDENCIES} lines",
        hint="Check that this is the file that you meant.",
    )


def _unsupported_file_error(path: Path) -> BadRequest:
    return BadRequest(
        f"tfenv does not read {path.name} as a list of packages",
        hint=f"Give `--from` the project's folder, or one of these files: {SUPPORTED_FILES}.",
    )
