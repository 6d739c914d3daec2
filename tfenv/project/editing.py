"""This module adds packages to a project file, and keeps its comments, layout and line ends."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from tfenv.project.keys import normalize_key
from tfenv.project.model import Project
from tfenv.util.requirement_lines import merge_requirements, parse_requirement_name
from tfenv.util.text import read_text


def render_with_packages(project: Project, lines: Sequence[str]) -> str:
    """Return the text that the project's file has once these requirements are added. Nothing is written."""
    import tomlkit  # slow to import

    old_lines = project.request.packages
    document = tomlkit.parse(read_text(project.path))
    key = _find_packages_key(document)
    if not isinstance(document.get(key), list):  # it is missing, or is a lone text
        document[key] = tomlkit.array().multiline(True)
        cast("list[str]", document[key]).extend(old_lines)

    merged_lines = merge_requirements(old_lines, lines)
    new_lines = [line for line in merged_lines if line not in old_lines]
    _update_array(cast("list[str]", document[key]), merged_lines, new_lines)

    text = tomlkit.dumps(document)
    if b"\r" in project.path.read_bytes():
        return text.replace("\n", "\r\n")
    return text


def _find_packages_key(document: Mapping[str, object]) -> str:
    """Return the key `packages` as this file spells it."""
    for key in document:
        if normalize_key(key) == "packages":
            return key
    return "packages"


def _update_array(array: list[str], merged_lines: Sequence[str], new_lines: Sequence[str]) -> None:
    """Edit the file's array in place, so that it holds the merged lines."""
    unplaced = list(new_lines)
    for position in reversed(range(len(array))):  # backwards, so that a deletion shifts nothing still to come
        old_line = str(array[position]).strip()
        if not old_line or old_line in merged_lines:
            continue
        successor = _find_same_package(old_line, unplaced)
        if successor is None:
            del array[position]
        else:
            array[position] = successor  # in the same place, it keeps the comment beside it
            unplaced.remove(successor)
    for line in unplaced:
        array.append(line)


def _find_same_package(line: str, candidates: Iterable[str]) -> str | None:
    name = parse_requirement_name(line)
    for candidate in candidates:
        if parse_requirement_name(candidate) == name:
            return candidate
    return None
