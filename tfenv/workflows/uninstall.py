"""This module does the job of `tfenv uninstall`: it removes packages from a project or an environment."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from tfenv import store
from tfenv.errors import BadRequest
from tfenv.importer.right_names import find_right_name
from tfenv.install.inventory import read_installed_versions
from tfenv.progress import Progress
from tfenv.project.editing import ProjectEdit
from tfenv.project.model import Project
from tfenv.store import Environment
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import normalize_name, parse_conda_name, parse_requirement_name
from tfenv.util.words import find_nearest_name
from tfenv.workflows.steps.changes.applying import ChangeResult, apply_change
from tfenv.workflows.steps.changes.opening import open_scope
from tfenv.workflows.steps.changes.scope import Change, Scope
from tfenv.workflows.steps.groups import check_groups_exist
from tfenv.workflows.steps.listed_packages import (
    ListedPackage,
    describe_dependents,
    find_dependents,
    find_locked,
    list_added_names,
    list_requested,
    names_tensorflow,
)
from tfenv.workflows.user_interface import UserInterface


@dataclass(frozen=True)
class UninstallResult:
    """This is what `uninstall` did."""

    removed: Sequence[str]
    change: ChangeResult


def uninstall_packages(
    project: Project | None,
    words: Sequence[str],
    ui: UserInterface,
    *,
    group: str | None = None,
    environment_name: str | None = None,
) -> UninstallResult:
    """Remove packages, and the dependencies that nothing else needs. A local folder's files always stay."""
    with open_scope(project, environment_name, ui) as scope:
        if group is not None:
            check_groups_exist(scope.request, [group])
            group = normalize_name(group)
        removed = [package for word in words for package in _find_listed(word, group, scope)]
        change = scope.propose(ProjectEdit(remove=[_spell_for_edit(one) for one in removed], group=group), ui)
        result = apply_change(change, ui)

    names = list(dict.fromkeys(package.name or package.line for package in removed))
    for name in names:
        _explain_if_it_stays(name, change, result.environment, ui)
    return UninstallResult(names, result)


def _find_listed(word: str, group: str | None, scope: Scope) -> list[ListedPackage]:
    """Return the entries that a name or a folder's path stands for. If there is none, say why."""
    requested = list_requested(scope.request)
    matches = [package for package in requested if _is_meant_by(word, package, scope)]
    right_name = find_right_name(word)
    if not matches and right_name:  # `add cv2` has listed opencv-python
        matches = [package for package in requested if _is_meant_by(right_name.requirement, package, scope)]
    if not matches:
        raise _not_listed_error(word, scope)

    if scope.owner_dir and scope.environment and matches[0].name not in list_added_names(scope.environment):
        raise BadRequest(
            f"{word} comes from the project that {scope.label} belongs to",
            hint=f"Run `{quote_command(['tfenv', 'uninstall', word])}` in {scope.owner_dir}.",
        )
    in_group = [package for package in matches if group in (None, package.group)]
    if not in_group:
        raise BadRequest(
            f"{word} is listed, but not in the group {group}",
            hint=f"Run {scope.spell_command('uninstall', word)}, with no `--group`.",
        )
    return in_group


def _is_meant_by(word: str, package: ListedPackage, scope: Scope) -> bool:
    if package.name and package.name == parse_requirement_name(word):
        return True
    if package.kind != "folder":
        return word == package.line
    typed_folder = os.path.realpath(os.path.expanduser(word))  # noqa: PTH111 - Path.expanduser can raise
    return bool(word) and typed_folder == str(scope.locate_folder(package.line))


def _spell_for_edit(package: ListedPackage) -> str:
    if package.kind == "folder":
        return package.line
    if package.kind == "conda":
        return parse_conda_name(package.line)
    return package.name


def _not_listed_error(word: str, scope: Scope) -> BadRequest:
    """Say what a name is, if it is not one that the user listed, and what to do about it."""
    name = parse_requirement_name(word)
    environment = scope.environment
    if names_tensorflow(word):
        return BadRequest(
            "TensorFlow cannot be uninstalled, because every tfenv environment has it",
            hint=f"To change its version, run {scope.spell_command('upgrade', '--tf', 'VERSION')}. "
            "To delete the whole environment, use `tfenv remove`.",
        )
    if environment and name in list_added_names(environment):
        return BadRequest(
            f"{word} is not in {scope.label}. It was added to the environment {environment.name} alone",
            hint=f"Run {_spell_for_environment(environment, 'uninstall', '-n', after=[word])}.",
        )

    locked = find_locked(name, scope.locks)
    if locked:
        kind = "conda package" if all(package.kind == "conda" for package in locked) else "Python package"
        reason = describe_dependents(find_dependents(name, scope.locks, environment))
        return BadRequest(
            f"{word} is not listed in {scope.label}. This {kind} is installed because {reason}",
            hint="It goes away when you uninstall the packages that need it.",
        )
    if environment and ("pip", name) in read_installed_versions(environment.prefix):
        pip_command = ["python", "-m", "pip", "uninstall", name]
        return BadRequest(
            f"tfenv did not install {word}. Someone put it into {environment.name} by hand",
            hint=f"Run {_spell_for_environment(environment, 'run', after=pip_command)}.",
        )

    if store.find_environment(word):
        hint = f"To delete the environment of that name, run `{quote_command(['tfenv', 'remove', word])}`."
    elif nearest := find_nearest_name(name, [package.name for package in list_requested(scope.request)]):
        hint = f"Did you mean `{nearest}`?"
    else:
        hint = "`tfenv info` shows the packages that are installed."
    return BadRequest(f"There is no package named {word!r} in {scope.label}", hint=hint)


def _explain_if_it_stays(
    name: str, change: Change, environment: Environment | None, progress: Progress
) -> None:
    if any(package.name == name for package in list_requested(change.request)):
        progress.note(f"{name} stays, because another list of the project has it too.")
    elif environment and name in list_added_names(environment):
        command = _spell_for_environment(environment, "uninstall", "-n", after=[name])
        progress.note(
            f"{name} was also added to {environment.name} alone. To remove it there, run {command}."
        )
    elif find_locked(name, change.new_locks):
        reason = describe_dependents(find_dependents(name, change.new_locks, environment))
        progress.note(f"{name} stays installed, because {reason}.")


def _spell_for_environment(environment: Environment, *before: str, after: Sequence[str]) -> str:
    """Return, in backticks, a tfenv command that has the environment's name between these words."""
    return f"`{quote_command(['tfenv', *before, store.get_name_or_prefix(environment), *after])}`"
