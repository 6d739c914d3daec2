"""This module works out a project file's new text for `add`, `uninstall` and `upgrade`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.project.editable_document import EditableDocument
from tfenv.project.file import parse_project
from tfenv.project.layout import Layout
from tfenv.project.local_names import parse_entry
from tfenv.project.local_packages import format_entry
from tfenv.project.model import Project
from tfenv.project.removing import remove_item
from tfenv.project.version_edits import set_python, set_tensorflow
from tfenv.request import LocalPackage
from tfenv.util.requirement_lines import (
    is_valid_name,
    normalize_name,
    parse_conda_name,
    parse_requirement_name,
)


@dataclass(frozen=True, kw_only=True)
class ProjectEdit:
    """The changes to make to a project file. Removals come first."""

    add_packages: Sequence[str] = ()
    group: str | None = None  # where `add_packages` go, and the only list that `remove` looks in
    add_conda_packages: Sequence[str] = ()
    add_local_packages: Sequence[LocalPackage] = ()
    remove: Sequence[str] = ()  # names, or folders that are absolute or relative to the project's folder
    replace_lines: Mapping[str, str] = field(default_factory=dict)  # old line to new line, in every list
    tensorflow: str | None = None
    python: str | None = None


def edit_project(project: Project, edit: ProjectEdit) -> tuple[Project, str]:
    """Return the project as it is after the edit, and the new text of its file. Nothing is written."""
    if edit.group is not None and not is_valid_name(edit.group):
        raise BadRequest(
            f"{edit.group!r} is not a valid name for a group", hint="Use only letters, digits and dashes."
        )
    group = None if edit.group is None else normalize_name(edit.group)
    document = EditableDocument(project.path)
    layout = Layout(document, project.path)

    for item in dict.fromkeys(edit.remove):
        remove_item(document, layout, project, item, group)
    lists = (layout.packages, layout.setting("conda-packages"))
    for place in (*lists, *layout.list_group_places(), *layout.list_extra_places()):
        document.rewrite_lines(place, lambda line: edit.replace_lines.get(line, line))
    if edit.add_packages:
        add_packages(document, layout, edit.add_packages, group, project_name=project.name)
    document.add_lines(layout.setting("conda-packages"), edit.add_conda_packages, parse_conda_name)
    for package in edit.add_local_packages:
        _add_local_package(document, layout, project, package)
    if edit.python is not None:
        set_python(document, layout, edit.python)
    if edit.tensorflow is not None:
        set_tensorflow(document, layout, edit.tensorflow, project.request)

    return parse_project(document.text, project.path), document.text_to_save


def add_packages(
    document: EditableDocument, layout: Layout, lines: Sequence[str], group: str | None, *, project_name: str
) -> None:
    """Add requirements to the main list of a document, or to a group."""
    if layout.is_pyproject:
        for line in lines:
            _check_is_standard(line, layout.path)
        if group is None:
            _prepare_dependencies(document, layout.path, project_name)
    place = layout.packages if group is None else layout.group(group)
    document.add_lines(place, lines, parse_requirement_name)


def _prepare_dependencies(document: EditableDocument, path: Path, name: str) -> None:
    """Make sure that a pyproject.toml can take lines in `dependencies`, or raise BadRequest."""
    has_project_table = document.get(("project",)) is not None
    is_built_from_other_files = not has_project_table and document.get(("build-system",)) is not None
    if is_built_from_other_files or "dependencies" in document.get_lines(("project", "dynamic")):
        raise BadRequest(
            f"tfenv cannot add to the dependencies in {path}, because the project's build supplies them",
            hint="Add the package where the others are listed, such as setup.py or requirements.txt. "
            "Then run `tfenv create`.",
        )
    if not has_project_table:
        words = re.findall("[a-z0-9]+", name.lower())
        document.set(("project", "name"), "-".join(words) or "project")
        document.set(("project", "version"), "0.1.0")


def _check_is_standard(line: str, path: Path) -> None:
    """Refuse an address with no name. tfenv could read it, but no other tool could read the file then."""
    if "://" in line and parse_requirement_name(line) == line:
        raise BadRequest(
            f"In {path.name}, an address needs the name of its package",
            hint="Put the name before it, as in `'my-package @ git+https://example.com/my-package'`.",
        )


def _add_local_package(
    document: EditableDocument, layout: Layout, project: Project, package: LocalPackage
) -> None:
    def find_folder(entry: str) -> str:
        return os.path.realpath(project.directory / parse_entry(entry).path)

    entry = format_entry(package)
    place = layout.setting("editable")
    if layout.is_pyproject and package.path == ".":
        if document.get(layout.setting("install-project")) is False:
            document.delete(layout.setting("install-project"))
        is_listed = find_folder(".") in map(find_folder, document.get_lines(place))
        if layout.installs_itself and not package.extras and not is_listed:
            return

    # One package cannot come from two folders, so the new folder replaces the old.
    old_paths = [
        old.path for old in project.request.local_packages if package.name and old.name == package.name
    ]
    replaced_folders = set(map(find_folder, old_paths)) - {find_folder(entry)}
    document.rewrite_lines(place, lambda line: None if find_folder(line) in replaced_folders else line)
    document.add_lines(place, [entry], find_folder)
