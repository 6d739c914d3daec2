"""This module reads a project's folder, or one file of it, and runs none of it."""

import os
from collections.abc import Sequence
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.importer.code.model import UnparsedFile
from tfenv.importer.code.scan import scan_code
from tfenv.importer.evidence.history import find_last_change
from tfenv.importer.evidence.model import Evidence
from tfenv.importer.evidence.saved_models import is_saved_model, read_saved_models
from tfenv.importer.model import DependencyFile, FileKind
from tfenv.importer.project_files import list_project_files
from tfenv.importer.readers.discovery import ProjectLists, read_project_files
from tfenv.importer.stated_versions import names_python, requires_tensorflow


def gather_evidence(path: Path, platform: str) -> Evidence:
    """Read all that the folder holds. Given a file, read that file alone."""
    is_folder = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises on a name that is too long
    files = list_project_files(path)
    if is_folder or not _is_code_or_model(path):
        lists = read_project_files(path, files, platform)
    else:
        lists = ProjectLists((), ())
    code = scan_code(files)

    main_file = _choose_main_file(lists.files, files.root) if is_folder else next(iter(lists.files), None)
    unreadable = [
        UnparsedFile(os.path.relpath(file, files.root), reason) for file, reason in lists.unreadable
    ]
    passed_over = {file.path: file for file in (*unreadable, *code.unparsed)}
    return Evidence(
        root=files.root,
        main_file=main_file,
        other_files=_sort_other_files(lists.files, main_file, files.root),
        code=code,
        saved_models=read_saved_models(files),
        last_change=find_last_change(files.root) if code.file_count else None,
        passed_over=tuple(passed_over.values()),
    )


def _is_code_or_model(path: Path) -> bool:
    return is_saved_model(path.name) or (path.suffix == ".py" and path.name != "setup.py")


def _choose_main_file(files: Sequence[DependencyFile], root: Path) -> DependencyFile | None:
    """Return the file whose packages are installed.

    A README, a CI file or a notebook is never that file, because its lines are often only examples.
    """
    lists = [file for file in files if file.kind <= FileKind.DOCKERFILE and _lists_packages(file)]

    def rank(file: DependencyFile) -> tuple[bool, ...]:
        is_in_subfolder = _is_in_subfolder(file, root)
        is_dockerfile = file.kind == FileKind.DOCKERFILE
        return (
            is_in_subfolder,
            is_dockerfile,
            not requires_tensorflow(file.dependencies),
            _is_tfenvs_lock(file),
        )

    return min(lists, key=rank, default=None)  # of files that rank alike, the first is the most trusted


def _sort_other_files(
    files: Sequence[DependencyFile], main_file: DependencyFile | None, root: Path
) -> tuple[DependencyFile, ...]:
    """Return the other files, the most trusted first.

    Beside a main file at the top, a subfolder's list is often that of an example or of old code. So it
    comes after the README.
    """
    has_top_list = main_file is not None and not _is_in_subfolder(main_file, root)

    def rank(file: DependencyFile) -> tuple[bool, bool]:
        is_side_list = has_top_list and file.kind <= FileKind.LIST and _is_in_subfolder(file, root)
        return file.kind == FileKind.NOTEBOOK, is_side_list

    return tuple(sorted((file for file in files if file is not main_file), key=rank))


def _is_in_subfolder(file: DependencyFile, root: Path) -> bool:
    return file.path.parent not in (root, root / "requirements")


def _is_tfenvs_lock(file: DependencyFile) -> bool:
    """Tell whether tfenv wrote this lock. If it won, a second `lock --from` would ignore an edited list."""
    if file.kind != FileKind.LOCK:
        return False
    from tfenv.lock.storage import read_lock  # slow to import, and most projects have no lock

    try:
        read_lock(file.path)
    except BadRequest:
        return False
    return True


def _lists_packages(file: DependencyFile) -> bool:
    return any(not names_python(line) for line in file.dependencies)
