"""This module does the job of `tfenv init`: it writes a new project file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfenv import store
from tfenv.errors import BadRequest
from tfenv.lock.storage import lock_name, read_lock
from tfenv.matrix.new_releases import matrix_for
from tfenv.matrix.versions import parse_plain_version, series_of
from tfenv.network.credentials import without_credentials
from tfenv.plan.model import Origins, Plan
from tfenv.plan.planner import describe_latest, make_team_plans
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.project.file import find_project_file, has_tfenv_table, parse_project
from tfenv.project.local_packages import read_folder_tables
from tfenv.project.model import PROJECT_FILE, PYPROJECT_FILE, Project
from tfenv.project.template import render_project, render_pyproject
from tfenv.request import Request
from tfenv.util.files import write_atomically
from tfenv.util.spellings import LATEST, standard_request
from tfenv.workflows.steps.origins import find_origins
from tfenv.workflows.steps.requests import RequestOptions, build_request
from tfenv.workflows.steps.team_locks import warn_once_each


@dataclass(frozen=True)
class InitResult:
    """This is the project that `init` wrote, with what each of its platforms would get today."""

    path: Path
    name: str
    plans: Sequence[Plan]
    notes: Sequence[str] = ()  # what the user may want to choose differently


def init_project(
    directory: Path,
    asked: RequestOptions,
    progress: Progress,
    *,
    name: str | None = None,
    force: bool = False,
    offline: bool = False,
    pyproject: bool = False,
) -> InitResult:
    """Check that the request can be planned, and write it to a project file in this folder.

    The file is `tfenv.toml`. With `pyproject`, it is `pyproject.toml`, whose own dependencies count too.
    """
    folder = store.real_path(directory)
    if os.path.lexists(folder) and not folder.is_dir():
        raise BadRequest(
            f"{directory} is a file, not a folder", hint="To read an old project's file, use `--from`."
        )
    path = folder / (PYPROJECT_FILE if pyproject else PROJECT_FILE)
    if pyproject:
        _check_can_write_pyproject(path, asked, force=force)
    else:
        _check_can_write_tfenv_toml(path, progress, force=force)
    if name is not None:
        name = store.validate_name(name)

    asked = replace(asked, platforms=asked.platforms or [current_platform()])
    built = build_request(asked, None, progress, check_pins_online=not offline)
    own_request = standard_request(built.request)
    own_request = _remove_credentials(own_request, path, progress)

    def render(request: Request) -> str:
        if pyproject:
            return render_pyproject(path, name, request, may_install_itself=asked.from_path is None)
        return render_project(name or store.nearest_valid_name(folder.name), request)

    project = parse_project(render(own_request), path)
    if pyproject and asked.from_path is None:
        from tfenv.workflows.steps.own_versions import follow_own_versions  # the importer is slow to import

        own_request = follow_own_versions(own_request, project, progress)
        project = parse_project(render(own_request), path)
    plans = _plan(project, find_origins(asked, project, replace(built, request=project.request)))
    warn_once_each(plans, progress)

    is_new = find_project_file(folder) is None
    write_atomically(store.real_path(path), render(_name_todays_versions(own_request, project, plans)))
    if is_new:
        store.mark_as_new_project(folder)
    _warn_of_unusable_locks(folder, plans, progress)
    notes = (*_explain_older_tensorflow(project, plans), *_describe_pyproject(project))
    return InitResult(path, store.nearest_valid_name(project.name), plans, notes)


def _check_can_write_tfenv_toml(path: Path, progress: Progress, *, force: bool) -> None:
    if os.path.lexists(path) and not force:
        raise BadRequest(f"{path} exists already", hint="Edit it, or add `--force` to replace it.")
    pyproject = path.with_name(PYPROJECT_FILE)
    if has_tfenv_table(pyproject):
        if not force:
            raise BadRequest(
                f"This folder is a project already: {pyproject} has [tool.tfenv]",
                hint="Edit that table, or add `--pyproject --force` to replace it.",
            )
        progress.warn(f"tfenv ignores [tool.tfenv] in {PYPROJECT_FILE} for as long as {PROJECT_FILE} exists.")


def _check_can_write_pyproject(path: Path, asked: RequestOptions, *, force: bool) -> None:
    other_file = path.with_name(PROJECT_FILE)
    if os.path.lexists(other_file):
        raise BadRequest(
            f"{other_file} exists, so tfenv would ignore [tool.tfenv] in {PYPROJECT_FILE}",
            hint=f"Rename or delete {PROJECT_FILE} first.",
        )
    if has_tfenv_table(path) and not force:
        raise BadRequest(
            f"{path} has [tool.tfenv] already", hint="Edit that table, or add `--force` to replace it."
        )
    if asked.from_path is not None and read_folder_tables(path.parent).get_table("project").get(
        "dependencies"
    ):
        raise BadRequest(
            f"{path} has its own list of dependencies, and `--from` would make a second one",
            hint=f"Leave out `--from` to use that list. Or leave out `--pyproject` to write {PROJECT_FILE}.",
        )


def _plan(project: Project, origins: Origins) -> tuple[Plan, ...]:
    return make_team_plans(project.request, matrix_for(project.request), current_platform(), origins=origins)


def _remove_credentials(request: Request, path: Path, progress: Progress) -> Request:
    """Take passwords out of the packages' addresses, since the file will be committed."""
    packages = tuple(without_credentials(line) if "://" in line else line for line in request.packages)
    if packages != request.packages:
        progress.warn(
            f"An address has a password or token, which {path.name} leaves out. Put it in ~/.netrc."
        )
    return replace(request, packages=packages)


def _name_todays_versions(request: Request, project: Project, plans: Sequence[Plan]) -> Request:
    """Name the TensorFlow and the Python that were left open. "The newest" would differ between teammates.

    A version that the project's own dependencies name is not named a second time.
    """
    target = plans[0].target
    if request.tensorflow in (None, LATEST):
        is_named = _is_one_version(project.request.tensorflow)
        request = replace(request, tensorflow=None if is_named else str(series_of(target.tensorflow)))
    if not request.python and not _is_one_version(project.request.python):
        has_one_python = all(plan.target.python == target.python for plan in plans)
        request = replace(request, python=str(target.python) if has_one_python else None)
    return request


def _is_one_version(text: str | None) -> bool:
    return parse_plain_version(text or "", parts=(2, 3)) is not None


def _explain_older_tensorflow(project: Project, plans: Sequence[Plan]) -> list[str]:
    """Say why tfenv did not choose the newest TensorFlow, and what that one would give."""
    latest = describe_latest(project.request, plans, matrix_for(project.request))
    if latest is None:
        return []
    return [plans[0].reasons[0], f"With `--tf latest --force`, this command gives {latest}."]


def _describe_pyproject(project: Project) -> list[str]:
    """Say what becomes of the package and the dependencies that the folder's pyproject.toml describes."""
    if project.path.name == PYPROJECT_FILE:
        if any(package.path == "." for package in project.request.local_packages):
            return [
                "The project's own package will be installed too, as editable: edits take effect at once."
            ]
        return []
    try:
        has_project_table = bool(read_folder_tables(project.directory).get_table("project"))
    except BadRequest:
        return []
    if not has_project_table:
        return []
    return [
        f"tfenv will not follow the dependencies in {PYPROJECT_FILE}. To keep one list, in that file, "
        f"delete {PROJECT_FILE} and run `tfenv init --pyproject`."
    ]


def _warn_of_unusable_locks(folder: Path, plans: Sequence[Plan], progress: Progress) -> None:
    """Warn if a file that tfenv cannot read, such as another tool's lock, has the name of its own lock."""
    for name in dict.fromkeys(lock_name(plan.target.backend) for plan in plans):
        if not (folder / name).is_file():
            continue
        try:
            read_lock(folder / name)
        except BadRequest:
            progress.warn(
                f"tfenv needs the name {name} for its own lock, and cannot use the file that has it now. "
                "Rename that file, or let `tfenv lock --force` replace it."
            )
