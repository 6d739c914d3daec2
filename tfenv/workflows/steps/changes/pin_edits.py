"""This module rewrites the listed versions of the packages that `upgrade` names."""

from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.matrix.versions import boundary_versions, parse_version_range
from tfenv.progress import Progress
from tfenv.project.editing import ProjectEdit
from tfenv.request import Group, Request
from tfenv.util.requirement_lines import split_requirement
from tfenv.workflows.steps.changes.scope import Scope
from tfenv.workflows.steps.listed_packages import list_requested
from tfenv.workflows.steps.team_locks import Upgrade
from tfenv.workflows.steps.version_limits import find_oldest_version, is_exact_pin


def with_typed_versions(edit: ProjectEdit, lines: Sequence[str], scope: Scope) -> ProjectEdit:
    """Put the versions that the user typed, as in `pandas>=2`, in the place of the listed ones."""
    new_lines = dict(edit.replace_lines)
    for line in lines:
        typed = split_requirement(line)
        if not typed.versions:
            continue
        listed = [one for one in list_requested(scope.request) if one.name == typed.name]
        if not listed or listed[0].kind == "folder":
            raise BadRequest(
                f"There is no version of {typed.name} to change in {scope.label}",
                hint=f"To list it there, run {scope.spell_command('add', line)}.",
            )
        for package in listed:
            is_conda = package.kind == "conda"
            new_lines[package.line] = line if is_conda else _with_versions(package.line, typed.versions)
    return replace(edit, replace_lines=new_lines)


def with_moved_pins(
    edit: ProjectEdit, names: Sequence[str], upgrade: Upgrade, scope: Scope, progress: Progress
) -> ProjectEdit:
    """Move the exact pin of each named package to the newest version that fits."""
    pinned = [
        package
        for package in list_requested(scope.request)
        if package.name in names and is_exact_pin(package) and package.line not in edit.replace_lines
    ]
    if not pinned:
        return edit
    unpinned_lines = {package.line: _with_versions(package.line, "") for package in pinned}
    unpinned_edit = replace(edit, replace_lines={**edit.replace_lines, **unpinned_lines})
    with progress.step("Looking for newer versions"):
        trial = scope.propose(unpinned_edit, Progress(), upgrade=upgrade)

    new_lines = dict(edit.replace_lines)
    for package in pinned:
        version = find_oldest_version(package.name, trial.new_locks)
        allowed = parse_version_range(split_requirement(package.line).versions)
        # Pins for several platforms can differ, and the newest of them must not move back.
        is_only_pin = [other.name for other in pinned].count(package.name) == 1
        if version and allowed and (is_only_pin or Version(version) > max(boundary_versions(allowed))):
            new_lines[package.line] = _with_versions(package.line, f"=={version}")
    return replace(edit, replace_lines=new_lines)


def without_limits(request: Request, names: Sequence[str]) -> Request:
    """Return the request with any version allowed for these packages."""

    def loosen(lines: Sequence[str]) -> tuple[str, ...]:
        return tuple(
            _with_versions(line, "") if split_requirement(line).name in names else line for line in lines
        )

    groups = tuple(Group(group.name, loosen(group.packages)) for group in request.groups)
    return replace(request, packages=loosen(request.packages), groups=groups)


def _with_versions(line: str, versions: str) -> str:
    """Return a requirement with other versions, and with its own extras and marker."""
    parts = split_requirement(line)
    return line if parts.versions == versions else parts._replace(versions=versions).line
