"""This module works out a project file's new text for `add`, `uninstall` and `upgrade`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.project.editable_document import EditableDocument, Place
from tfenv.project.file import parse_project
from tfenv.project.keys import LIST_KEYS
from tfenv.project.layout import Layout
from tfenv.project.local_packages import format_entry, locate_entry
from tfenv.project.model import PYPROJECT_FILE, Project
from tfenv.project.removing import remove_item
from tfenv.project.version_edits import set_python, set_tensorflow
from tfenv.request import LocalPackage
from tfenv.util.requirement_lines import (
    is_valid_name,
    normalize_name,
    parse_conda_name,
    parse_requirement_name,
    split_requirement,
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
    remove_prefer_date: bool = False


def edit_project(project: Project, edit: ProjectEdit) -> tuple[Project, str]:
    """Return the project as it is after the edit, and the new text of its file. Nothing is written."""
    group = None if edit.group is None else _parse_group_name(edit.group, project)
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
    if edit.remove_prefer_date:
        document.delete(layout.setting("prefer-date"))
    if edit.python is not None:
        set_python(document, layout, edit.python)
    if edit.tensorflow is not None:
        set_tensorflow(document, layout, edit.tensorflow, project.request)

    return parse_project(document.text, project.path), document.text_to_save


def _parse_group_name(written_name: str, project: Project) -> str:
    name = normalize_name(written_name)
    if not is_valid_name(written_name):
        raise BadRequest(
            f"{written_name!r} is not a valid name for a group", hint="Use only letters, digits and dashes."
        )
    if name in LIST_KEYS and project.path.name != PYPROJECT_FILE:
        raise BadRequest(
            f"A group cannot be named {name}, because {project.path.name} has a key of that name",
            hint="Choose another name for the group.",
        )
    return name


def add_packages(
    document: EditableDocument, layout: Layout, lines: Sequence[str], group: str | None, *, project_name: str
) -> None:
    """Add requirements to the main list of a document, or to a group."""
    if layout.is_pyproject:
        for line in lines:
            _check_is_standard(line, layout.path)
        if group is None:
            _prepare_dependencies(document, layout.path, project_name)
    for line in lines:
        place = layout.packages if group is None else _choose_group_list(document, layout, group, line)
        _add_requirement(document, place, line, lines)


def _choose_group_list(document: EditableDocument, layout: Layout, group: str, line: str) -> Place:
    """Return the list of this group that has the package already, or else the group's usual list."""
    for place in layout.list_group_places(group):
        if parse_requirement_name(line) in map(parse_requirement_name, document.get_lines(place)):
            return place
    return layout.group(group)


def _add_requirement(document: EditableDocument, place: Place, line: str, all_added: Sequence[str]) -> None:
    """Put a line in place of the package's old ones. A line with a marker leaves those of other markers."""
    new = split_requirement(line)

    def identify(other_line: str) -> str:
        other = split_requirement(other_line)
        has_other_marker = bool(new.marker and other.marker) and not _is_same_marker(new.marker, other.marker)
        stays = has_other_marker or (other_line != line and other_line in all_added)
        return other_line if stays else other.name

    document.add_lines(place, [line], identify)


def _is_same_marker(first: str, second: str) -> bool:
    """Compare two markers without their spaces and quotes."""
    return re.sub(r"[\s'\"]", "", first) == re.sub(r"[\s'\"]", "", second)


def _prepare_dependencies(document: EditableDocument, path: Path, name: str) -> None:
    """Make sure that a pyproject.toml can take lines in `dependencies`, or raise BadRequest."""
    has_project_table = document.get(("project",)) is not None
    has_poetry_list = document.get(("tool", "poetry", "dependencies")) is not None
    if has_poetry_list and document.get(("project", "dependencies")) is None:
        raise BadRequest(
            f"tfenv cannot add to the dependencies in {path}, because they are in Poetry's own table",
            hint="Add the package under [tool.poetry.dependencies], and run `tfenv create`. "
            "Or move them all to the list `dependencies` under [project].",
        )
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
    find_folder = partial(locate_entry, project.directory)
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
