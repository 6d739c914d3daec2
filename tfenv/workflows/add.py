"""This module does the job of `tfenv add`: it adds packages to a project, or to one environment."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.lock.staleness import was_asked_for
from tfenv.project.editing import ProjectEdit
from tfenv.project.local_packages import read_local_package
from tfenv.project.model import Project
from tfenv.store import Environment
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import parse_conda_name, parse_requirement_name
from tfenv.workflows.steps.building import needs_rebuild
from tfenv.workflows.steps.changes.add_arguments import (
    leave_out_tensorflow,
    refuse_tensorflow,
    split_off_folders,
)
from tfenv.workflows.steps.changes.applying import ChangeResult, apply_change
from tfenv.workflows.steps.changes.environment_scope import open_environment
from tfenv.workflows.steps.changes.opening import open_scope
from tfenv.workflows.steps.changes.scope import Scope
from tfenv.workflows.steps.package_names import correct_names
from tfenv.workflows.steps.user_additions import find_user_additions
from tfenv.workflows.user_interface import UserInterface


@dataclass(frozen=True, kw_only=True)
class AddOptions:
    """These options say what to add, and where. Each is an argument or a flag of `tfenv add`."""

    packages: Sequence[str] = ()
    conda: bool = False  # the packages are conda's
    folders: Sequence[Path] = ()
    requirement_files: Sequence[Path] = ()
    group: str | None = None
    environment_name: str | None = None
    verify: bool = True  # import the new packages, and change nothing if that fails


@dataclass(frozen=True)
class AddResult:
    """This is what `add` did."""

    added: Sequence[str]  # under their right names
    change: ChangeResult


def add_packages(project: Project | None, options: AddOptions, ui: UserInterface) -> AddResult:
    """Add packages to a project's file, its locks and its environment, or else to one environment."""
    _check_options(options)
    with open_scope(project, options.environment_name, ui) as scope:
        edit = _make_edit(options, scope, ui)
        _check_scope_can_take(edit, scope)
        names = [
            *map(parse_requirement_name, edit.add_packages),
            *map(parse_conda_name, edit.add_conda_packages),
        ]
        change = apply_change(scope.propose(edit, ui), ui, must_import=names if options.verify else None)
    folders = [local.name or local.path for local in edit.add_local_packages]
    return AddResult([*edit.add_packages, *edit.add_conda_packages, *folders], change)


def add_editor_packages(
    environment: Environment, packages: Sequence[str], ui: UserInterface, host: Host | None = None
) -> Environment:
    """Add what Jupyter or Spyder needs, unless the environment's lock has it, and return the environment.

    The user asked only for an editor, so this never deletes anything of theirs.
    """
    with open_environment(environment, ui, host) as scope:
        old = scope.environment
        if was_asked_for(scope.own_lock.lock, packages):
            return old
        change = scope.propose(ProjectEdit(add_packages=packages), ui)
        if change.resolved and needs_rebuild(old, change.resolved):
            additions = find_user_additions(old, change.resolved, ui)
            if additions:
                raise BadRequest(
                    f"To add packages, tfenv builds {old.name} again. That would delete what you put there",
                    context="\n".join(additions),
                    hint=f"Run {scope.spell_command('add', *packages)}. It asks before it deletes anything.",
                )
        apply_change(change, ui)
    return Environment(environment.prefix)


def _check_options(options: AddOptions) -> None:
    if not (options.packages or options.folders or options.requirement_files):
        raise BadRequest("You named no package to add", hint="Name one, as in `tfenv add pandas`.")
    if not all(word.strip() for word in options.packages):
        raise BadRequest(
            "One of the package names is empty", hint="Name a package, as in `tfenv add pandas`."
        )
    if options.conda and options.requirement_files:
        raise BadRequest(
            "A requirements file lists Python packages, not conda packages", hint="Leave `--conda` out."
        )
    if options.conda and not options.packages:
        raise BadRequest("You named no conda package", hint="Name one, as in `tfenv add --conda ffmpeg`.")
    if options.group is not None and options.folders:
        raise BadRequest("A group cannot hold a local folder", hint="Leave `--group` out to add the folder.")


def _make_edit(options: AddOptions, scope: Scope, ui: UserInterface) -> ProjectEdit:
    """Work out which packages and folders the user means."""
    refuse_tensorflow(options.packages, scope)
    conda_specs = options.packages if options.conda else ()
    lines, folders = split_off_folders(() if options.conda else options.packages, scope, ui)
    folders += options.folders

    for path in options.requirement_files:
        from tfenv.importer.requirement_files import read_requirement_file  # it is slow to import

        file = read_requirement_file(Path(os.path.expanduser(path)))  # noqa: PTH111 - Path's own can raise
        for note in file.notes:
            ui.note(note)
        lines += leave_out_tensorflow(file.packages, path, scope, ui)
        folders += file.folders
    if not (lines or conda_specs or folders):
        raise BadRequest("The file lists no package to add", hint="Check that you named the right file.")
    if options.group is not None and folders:
        ui.note("A group cannot hold a local folder, so the folder is added for everyone.")

    named = correct_names(lines, conda_specs, ui, existing=[scope.request])
    return ProjectEdit(
        add_packages=named.packages,
        group=options.group,
        add_conda_packages=named.conda_packages,
        add_local_packages=[read_local_package(folder, scope.project_dir) for folder in folders],
    )


def _check_scope_can_take(edit: ProjectEdit, scope: Scope) -> None:
    """Refuse what only a project can hold, and what a group cannot."""
    conda_arguments = ["--conda", *edit.add_conda_packages] if edit.add_conda_packages else []
    if edit.group is not None and conda_arguments:
        raise BadRequest(
            "A group can hold only Python packages, not conda packages",
            hint=f"Run {scope.spell_command('add', *conda_arguments)}, with no `--group`.",
        )
    if edit.group is not None and scope.project_dir is None:
        raise BadRequest(
            f"Only a project has groups, and this command changes {scope.label} alone",
            hint="Leave `--group` out. Or run the command in a project's folder, with no `--name`.",
        )
    if scope.owner_dir and (conda_arguments or edit.add_local_packages):
        command = ["tfenv", "add", *conda_arguments]
        for local in edit.add_local_packages:
            command += ["-e", local.path]
        raise BadRequest(
            f"Conda packages and local folders must go into the project that {scope.label} belongs to",
            hint=f"Run `{quote_command(command)}` in {scope.owner_dir}.",
        )
