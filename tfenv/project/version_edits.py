"""This module changes a project's TensorFlow or Python, in every place where its file states them."""

from packaging.specifiers import SpecifierSet

from tfenv.matrix.versions import boundary_versions, parse_version_range, ranges_overlap
from tfenv.project.editable_document import EditableDocument
from tfenv.project.layout import Layout
from tfenv.project.versions import applies_to_project, lies_within, names_tensorflow, parse_specifier
from tfenv.request import Request
from tfenv.util.requirement_lines import split_requirement
from tfenv.util.spellings import LATEST

_LOWER_BOUNDS = (">", ">=")


def set_tensorflow(document: EditableDocument, layout: Layout, value: str, request: Request) -> None:
    """Make the project ask for this TensorFlow. A dependency that already allows it stays as it is."""
    wanted = parse_version_range(value)
    stated_ranges = []

    def rewrite_line(line: str) -> str:
        if not names_tensorflow(line) or not applies_to_project(line, request):
            return line
        parts = split_requirement(line)
        allowed = parse_specifier(parts.versions, line, layout.path)
        if value.lower() == LATEST:
            versions = ",".join(str(clause) for clause in allowed if clause.operator in _LOWER_BOUNDS)
        elif wanted is None or lies_within(
            wanted, allowed
        ):  # the planner refuses a value that it cannot read
            versions = str(allowed)
        else:
            versions = _restate(allowed, wanted)
        stated_ranges.append(SpecifierSet(versions))
        return line if SpecifierSet(versions) == allowed else parts._replace(versions=versions).line

    if layout.is_pyproject:
        document.rewrite_lines(layout.packages, rewrite_line)
    is_stated_by_a_dependency = wanted in stated_ranges
    if layout.is_pyproject:
        for place in (*layout.list_group_places(), *layout.list_extra_places()):
            document.rewrite_lines(place, rewrite_line)

    if document.get(layout.setting("tf")) is not None or not is_stated_by_a_dependency:
        document.set(layout.setting("tf"), value)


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
