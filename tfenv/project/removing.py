"""This module takes one package or folder out of a project file."""

import os
from collections.abc import Callable

from tfenv.errors import BadRequest
from tfenv.project.editable_document import EditableDocument, Place
from tfenv.project.layout import Layout
from tfenv.project.local_packages import locate_entry
from tfenv.project.model import Project
from tfenv.project.versions import names_tensorflow
from tfenv.request import LocalPackage
from tfenv.util.requirement_lines import parse_conda_name, parse_requirement_name
from tfenv.util.words import find_nearest_name

_UV_SOURCES = ("tool", "uv", "sources")


def remove_item(
    document: EditableDocument, layout: Layout, project: Project, item: str, group: str | None
) -> None:
    """Remove a name or a folder from every list, or from one group. Raise BadRequest if none has it."""
    local_package = _find_local_package(project, item)
    name = local_package.name if local_package else parse_requirement_name(item)

    places = layout.list_group_places(group)
    if group is None:
        places.append(layout.packages)
    if names_tensorflow(item) and (layout.is_pyproject or not _is_listed(document, places, name)):
        raise BadRequest(
            "TensorFlow cannot be uninstalled, because every tfenv environment has it",
            hint="To change its version, run `tfenv upgrade --tf VERSION`.",
        )
    results = [_remove_lines(document, place, parse_requirement_name, name) for place in places]

    if group is None:
        if "/" not in item and "\\" not in item:  # the folder `ffmpeg/tools` is not the conda package
            conda_place = layout.setting("conda-packages")
            results.append(_remove_lines(document, conda_place, parse_conda_name, parse_conda_name(item)))
        if local_package is not None:
            results.append(_remove_folder(document, layout, project, local_package))
    if not any(results):
        raise _not_listed_error(document, layout, project, item, group)

    if layout.is_pyproject:
        _remove_unused_source(document, layout, name)


def _find_local_package(project: Project, item: str) -> LocalPackage | None:
    packages = project.request.local_packages
    for package in packages:
        if package.name == parse_requirement_name(item):
            return package
    for package in packages:
        if locate_entry(project.directory, item) == os.path.realpath(project.directory / package.path):
            return package
    return None


def _is_listed(document: EditableDocument, places: list[Place], name: str) -> bool:
    lines = [line for place in places for line in document.get_lines(place)]
    return name in map(parse_requirement_name, lines)


def _remove_lines(document: EditableDocument, place: Place, name_of: Callable[[str], str], name: str) -> bool:
    return document.rewrite_lines(place, lambda line: None if name_of(line) == name else line)


def _remove_folder(
    document: EditableDocument, layout: Layout, project: Project, package: LocalPackage
) -> bool:
    folder = os.path.realpath(project.directory / package.path)
    place = layout.setting("editable")
    was_listed = _remove_lines(document, place, lambda entry: locate_entry(project.directory, entry), folder)
    if package.path == "." and layout.installs_itself:
        document.set(layout.setting("install-project"), False)
        return True
    return was_listed


def _remove_unused_source(document: EditableDocument, layout: Layout, name: str) -> None:
    """Delete the package's line under `[tool.uv.sources]`, as uv does. A workspace's members may need it."""
    places = [layout.packages, *layout.list_group_places(), *layout.list_extra_places()]
    if not _is_listed(document, places, name) and document.get(("tool", "uv", "workspace")) is None:
        document.delete((*_UV_SOURCES, name))


def _not_listed_error(
    document: EditableDocument, layout: Layout, project: Project, item: str, group: str | None
) -> BadRequest:
    file_name = project.path.name
    group_names = [known.name for known in project.request.groups]
    if group is not None and group not in group_names:
        hint = f"Its groups are: {', '.join(group_names)}." if group_names else "It has no groups."
        return BadRequest(f"{file_name} has no group named {group}", hint=hint)

    name = parse_requirement_name(item)
    message = f"{file_name} does not list {item}"
    places = layout.list_group_places(group)
    names: list[str] = []
    if group is None:
        places.append(layout.packages)
        names += map(parse_conda_name, project.request.conda_packages)
        names += [package.name or package.path for package in project.request.local_packages]
    else:
        message = f"The group {group} in {message}"
    names += [parse_requirement_name(line) for place in places for line in document.get_lines(place)]

    nearest = find_nearest_name(name, set(names) - {name}, similarity=0.8)
    if _is_listed(document, layout.list_extra_places(), name):
        hint = "It is under [project.optional-dependencies]. Delete it there by hand."
    elif nearest:
        hint = f"Did you mean `{nearest}`?"
    elif group is not None:
        hint = "It may be in another list. Name no group to remove it from all of them."
    else:
        hint = "If it is installed, another package needs it. `tfenv info` shows the project's packages."
    return BadRequest(message, hint=hint)
