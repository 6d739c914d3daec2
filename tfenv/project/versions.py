"""This module finds the TensorFlow and the Python that the standard tables of a pyproject.toml state."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.matrix.distributions import is_cpu_only, tensorflow_distributions
from tfenv.matrix.versions import allows_series, parse_version_range, ranges_overlap
from tfenv.platforms import PLATFORMS, parse_lock_platform
from tfenv.project.standard_tables import StandardTables
from tfenv.request import Group, Request
from tfenv.util.markers import marker_holds
from tfenv.util.requirement_lines import split_requirement
from tfenv.util.spellings import LATEST, standard_request
from tfenv.util.words import join_words

# A marker is tried with each of these Pythons that the project allows.
_PYTHONS = tuple(Version(f"3.{minor}") for minor in range(6, 30))


def apply_stated_versions(request: Request, tables: StandardTables) -> Request:
    """Take TensorFlow out of the request's lists, and limit the request to what the tables allow.

    Every environment has TensorFlow, so a line in a group counts for the version too.
    """
    request = _apply_requires_python(standard_request(request), tables)

    main_lines = select_tensorflow_lines(request.packages, request)
    group_lines = [line for group in request.groups for line in group.packages]
    lines = main_lines + select_tensorflow_lines(group_lines, request)
    allowed = _intersect_lines(lines, tables.path)
    if _disagrees(request.tensorflow, allowed):
        raise BadRequest(
            f"{tables.path} asks for {_join(lines)}, so it cannot have TensorFlow {request.tensorflow}",
            hint="Change that dependency, or choose a version that it allows (`tf` under [tool.tfenv]).",
        )

    if main_lines and all(is_cpu_only(split_requirement(line).name) for line in main_lines):
        if request.device == "gpu":
            raise BadRequest(
                f"{tables.path} asks for {_join(main_lines)}, which cannot use a GPU",
                hint='Change that name to `tensorflow`, or set `device = "cpu"` under [tool.tfenv].',
            )
        request = replace(request, device="cpu")

    groups = tuple(Group(group.name, _without_tensorflow(group.packages)) for group in request.groups)
    packages = _without_tensorflow(request.packages)
    return replace(request, tensorflow=_narrow(request.tensorflow, allowed), packages=packages, groups=groups)


def names_tensorflow(line: str) -> bool:
    """Tell whether a requirement asks for an official release of TensorFlow, under any of its names."""
    parts = split_requirement(line)
    distribution = tensorflow_distributions().get(parts.name)
    if distribution is None or parts.has_address:
        return False
    return distribution.interchangeable or distribution.behind_shell_on is not None


def _applies_to_project(line: str, request: Request) -> bool:
    """Tell whether a line's marker can hold. The answer is the same on every teammate's machine."""
    marker = split_requirement(line).marker
    if not marker:
        return True
    try:
        platforms = [parse_lock_platform(name) for name in request.platforms] or PLATFORMS
    except BadRequest:  # the planner refuses an unknown platform, with better advice
        platforms = PLATFORMS
    allowed = parse_version_range(request.python or "") or SpecifierSet()
    for python in _PYTHONS:
        if allows_series(allowed, python) and any(marker_holds(marker, name, python) for name in platforms):
            return True
    return False


def parse_specifier(text: str, line: str, path: Path) -> SpecifierSet:
    """Parse the versions in a line of the file, or raise BadRequest."""
    try:
        return SpecifierSet(text.replace("===", "=="))  # `===` has no place in the order of versions
    except ValueError:
        raise BadRequest(
            f"tfenv cannot read the versions in `{line}` in {path}",
            hint="Start each version with an operator, such as `>=` or `==`.",
        ) from None


def parse_line_versions(line: str, path: Path) -> SpecifierSet:
    """Return the versions that a requirement in the file allows, or raise BadRequest."""
    return parse_specifier(split_requirement(line).versions, line, path)


def lies_within(inner: SpecifierSet, outer: SpecifierSet) -> bool:
    """Tell whether every release in one range is in the other. A series starts at its first full release."""
    for clause in list(inner):
        if clause.operator == "==" and clause.version.endswith(".*"):
            inner &= f">={clause.version.removesuffix('.*')}"
    return inner.is_subset(outer)


def _apply_requires_python(request: Request, tables: StandardTables) -> Request:
    text = str(tables.get_table("project").get("requires-python", ""))
    line = f'requires-python = "{text}"'
    allowed = parse_specifier(text, line, tables.path)
    if _disagrees(request.python, allowed):
        raise BadRequest(
            f"{tables.path} has `{line}`, so it cannot have Python {request.python}",
            hint="Change that line, or choose a version that it allows (`python` under [tool.tfenv]).",
        )
    return replace(request, python=_narrow(request.python, allowed))


def select_tensorflow_lines(lines: Iterable[str], request: Request) -> list[str]:
    """Return the lines that ask for TensorFlow on any of the project's platforms and Pythons."""
    return [line for line in lines if names_tensorflow(line) and _applies_to_project(line, request)]


def _without_tensorflow(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(line for line in lines if not names_tensorflow(line))


def _intersect_lines(lines: Sequence[str], path: Path) -> SpecifierSet:
    allowed = SpecifierSet()
    for line in lines:
        specifier = parse_line_versions(line, path)
        if not ranges_overlap(allowed, specifier):
            raise BadRequest(
                f"No TensorFlow release fits every line in {path}: {_join(lines)}",
                context="A tfenv project asks for the same TensorFlow on all of its platforms.",
                hint="Change the lines so that they agree. "
                "Or set `platforms` and `python` under [tool.tfenv], so that only one line applies.",
            )
        allowed &= specifier
    return allowed


def _narrow(own_value: str | None, allowed: SpecifierSet) -> str | None:
    """Return the value of the key `tf` or `python`, limited to the versions that the tables allow."""
    if not allowed:
        return own_value
    if own_value is None or own_value.lower() == LATEST:
        return _format_range(allowed)
    own_range = parse_version_range(own_value)
    if own_range is None or lies_within(own_range, allowed):
        return own_value  # the planner refuses a value that it cannot read
    return _format_range(allowed if lies_within(allowed, own_range) else allowed & own_range)


def _disagrees(own_value: str | None, allowed: SpecifierSet) -> bool:
    own_range = parse_version_range(own_value or "")
    return own_range is not None and not ranges_overlap(own_range, allowed)


def _format_range(versions: SpecifierSet) -> str:
    """Return a range as the key `tf` spells it: `==2.15.*` is 2.15, and `==2.15` is 2.15.0."""
    clauses = sorted(versions, key=lambda clause: (clause.operator.startswith("<"), str(clause)))
    if len(clauses) == 1 and clauses[0].operator == "==":
        version = clauses[0].version
        if version.count(".") == 2:
            return version.removesuffix(".*")
        if version.count(".") == 1 and version.replace(".", "").isdigit():
            return f"{version}.0"
    return ",".join(map(str, clauses))


def _join(lines: Iterable[str]) -> str:
    return join_words(f"`{line}`" for line in lines)
