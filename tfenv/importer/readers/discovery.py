"""This module finds the files that say what a project needs, and reads them all."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.model import DependencyFile, FileKind
from tfenv.importer.project_files import ProjectFiles
from tfenv.importer.readers.dispatch import read_dependency_file
from tfenv.importer.readers.file_names import NamedFile, select_files
from tfenv.importer.readers.includes import is_inside
from tfenv.importer.readers.local_lines import explain_local_lines
from tfenv.importer.stated_versions import names_python, requires_tensorflow
from tfenv.importer.syntax.tables import parse_python_range
from tfenv.matrix.import_names import is_known_package
from tfenv.util.text import read_text

_PYTHON_VERSION_FILES = (".python-version", "runtime.txt")
# The series in pyenv's `3.9.7` or Heroku's `python-3.9.7`.
_PYTHON_SERIES = re.compile(r"\s*(?:python-)?(?P<series>\d\.\d\d?)\b")


@dataclass(frozen=True)
class ProjectLists:
    """The files of a project that name packages or versions."""

    files: tuple[DependencyFile, ...]  # best first: by kind, then by depth, then by name
    unreadable: tuple[tuple[Path, str], ...]  # each file that was passed over, with the reason


def read_project_files(path: Path, files: ProjectFiles, platform: str) -> ProjectLists:
    """Read one file or, given a folder, every file in it that says what the project needs.

    A folder's files that say nothing are left out. A list or a lock that does not name a Python gets one
    from a file such as `.python-version` beside it.
    """
    if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        file = explain_local_lines(read_dependency_file(path, platform))
        return ProjectLists((_add_python(file),), ())

    readable: dict[NamedFile, DependencyFile] = {}
    errors: dict[NamedFile, BadRequest] = {}
    for named_file in select_files(files.paths):
        file_path = files.root / named_file.path
        try:
            if _is_unrelated_yaml(file_path, named_file.kind):
                continue
            file = read_dependency_file(file_path, platform, root=files.root)
        except BadRequest as error:
            errors[named_file] = error
            continue
        if file.dependencies or file.own_name:
            file = explain_local_lines(file)
            readable[named_file] = _add_python(file) if file.kind <= FileKind.LIST else file

    _refuse_broken_main_list(readable, errors, files.root)
    readable |= _read_lone_python_file(readable, files.root)
    return ProjectLists(
        files=tuple(_drop_own_packages(readable)),
        unreadable=tuple((files.root / named_file.path, str(error)) for named_file, error in errors.items()),
    )


def read_python_version_file(folder: Path) -> Dependency | None:
    """Return the Python that a file such as `.python-version` in this folder names."""
    for name in _PYTHON_VERSION_FILES:
        path = folder / name
        if not path.is_file() or (path.is_symlink() and not is_inside(path, folder)):
            continue
        match = _PYTHON_SERIES.match(read_text(path))
        if match:
            return parse_python_range(match["series"], original_text=f"{name}: {match['series']}")
    return None


def _add_python(file: DependencyFile) -> DependencyFile:
    if any(names_python(dependency) for dependency in file.dependencies):
        return file
    python = read_python_version_file(file.path.parent)
    if python is None:
        return file
    return replace(file, dependencies=(python, *file.dependencies))


def _drop_own_packages(readable: Mapping[NamedFile, DependencyFile]) -> Iterator[DependencyFile]:
    """Yield the files, best first, with each line dropped that gives another copy of the project.

    That is a README's `pip install lab`, or the line with which one subfolder asks for another's package.
    """
    top_names = {file.own_name for named_file, file in readable.items() if named_file.depth == 0} - {""}
    # A subfolder may also hold a copy of a public package.
    inner_names = {file.own_name for file in readable.values() if not is_known_package(file.own_name)} - {""}
    for named_file in sorted(readable):
        own_names = top_names | inner_names if named_file.depth else top_names
        lines = [
            line.drop("it is the project itself") if line.name in own_names and not line.dropped else line
            for line in readable[named_file].dependencies
        ]
        yield replace(readable[named_file], dependencies=tuple(lines))


def _read_lone_python_file(readable: Iterable[NamedFile], root: Path) -> dict[NamedFile, DependencyFile]:
    """Return a file such as `.python-version` as a list of its own, if there is no list to add it to."""
    if any(file.kind <= FileKind.LIST and file.depth == 0 for file in readable):
        return {}
    python = read_python_version_file(root)
    if python is None:
        return {}
    name, _, _series = python.original_text.partition(":")
    return {NamedFile(FileKind.LIST, 0, 0, name): DependencyFile(root / name, (python,))}


def _is_unrelated_yaml(path: Path, kind: FileKind) -> bool:
    """Tell whether a file such as `env_config.yaml` only happens to be named like one of conda's."""
    if kind is not FileKind.LIST or path.suffix not in (".yml", ".yaml") or path.stem == "environment":
        return False
    return "dependencies" not in read_text(path).lower()


def _refuse_broken_main_list(
    readable: Mapping[NamedFile, DependencyFile], errors: Mapping[NamedFile, BadRequest], root: Path
) -> None:
    """Raise the error of the project's own list, if it names TensorFlow and no better list does.

    Passing over that very file would bring back some other environment. A setup.py is code, and code that
    does not parse is always passed over.
    """
    own_files = [file for file in (*readable, *errors) if file.kind <= FileKind.LIST and file.depth == 0]
    # A broken lock can be done without, if a list names TensorFlow.
    for file in sorted(own_files, key=lambda file: (file.kind is FileKind.LOCK, file)):
        if file in readable:
            if requires_tensorflow(readable[file].dependencies):
                return
        elif not file.path.endswith(".py") and _may_name_tensorflow(root / file.path):
            raise errors[file]


def _may_name_tensorflow(path: Path) -> bool:
    try:
        return "tensorflow" in read_text(path).lower()
    except BadRequest:
        return True
