"""This module changes a project's TensorFlow or Python, in every place where its file states them."""

from functools import partial
from pathlib import Path

from packaging.specifiers import SpecifierSet

from tfenv.matrix.versions import boundary_versions, parse_version_range, ranges_overlap
from tfenv.project.editable_document import EditableDocument
from tfenv.project.layout import Layout
from tfenv.project.versions import lies_within, parse_line_versions, parse_specifier, select_tensorflow_lines
from tfenv.request import Request
from tfenv.util.requirement_lines import split_requirement
from tfenv.util.spellings import LATEST

_LOWER_BOUNDS = (">", ">=")


def set_tensorflow(document: EditableDocument, layout: Layout, value: str, request: Request) -> None:
    """Make the project ask for this TensorFlow. A dependency that already allows it stays as it is."""
    is_stated_by_a_dependency = False
    if layout.is_pyproject:
        rewrite_line = partial(_allow_tensorflow, value=value, request=request, path=layout.path)
        for place in (layout.packages, *layout.list_group_places(), *layout.list_extra_places()):
            document.rewrite_lines(place, rewrite_line)
        lines = select_tensorflow_lines(document.get_lines(layout.packages), request)
        stated_ranges = [parse_line_versions(line, layout.path) for line in lines]
        is_stated_by_a_dependency = parse_version_range(value) in stated_ranges

    if document.get(layout.setting("tf")) is not None or not is_stated_by_a_dependency:
        document.set(layout.setting("tf"), value)


def _allow_tensorflow(line: str, *, value: str, request: Request, path: Path) -> str:
    """Return a TensorFlow line with versions that allow this value of `tf`, and any other line as it is."""
    if not select_tensorflow_lines([line], request):
        return line
    allowed = parse_line_versions(line, path)
    wanted = parse_version_range(value)
    if value.lower() == LATEST:
        versions = ",".join(str(clause) for clause in allowed if clause.operator in _LOWER_BOUNDS)
    elif wanted is None:
        return line  # the planner refuses a value that it cannot read
    elif lies_within(wanted, allowed):
        return line
    else:
        versions = _restate(allowed, wanted)
    if SpecifierSet(versions) == allowed:
        return line
    return split_requirement(line)._replace(versions=versions).line


def set_python(document: EditableDocument, layout: Layout, value: str) -> None:
    """Make the project ask for this Python, and change `requires-python` if that forbids it."""
    document.set(layout.setting("python"), value)

    place = ("project", "requires-python")
    text = document.get(place)
    wanted = parse_version_range(value)
    if text is not None and wanted is not None:
        allowed = parse_specifier(str(text), f'requires-python = "{text}"', layout.path)
        if not ranges_overlap(allowed, wanted):
            document.set(place, _restate(allowed, wanted))


def _restate(old: SpecifierSet, wanted: SpecifierSet) -> str:
    """Return a range that allows the wanted versions. A range with no upper limit gets none."""
    has_only_lower_bounds = all(clause.operator in _LOWER_BOUNDS for clause in old)
    has_a_lowest_version = any(clause.operator in ("==", "~=", *_LOWER_BOUNDS) for clause in wanted)
    if has_only_lower_bounds and has_a_lowest_version:
        return f">={boundary_versions(wanted)[0]}"
    return str(wanted)
