"""This module does the job of `tfenv init`: it writes a new project file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfenv import store
from tfenv.errors import BadRequest
from tfenv.matrix.new_releases import matrix_for
from tfenv.matrix.versions import series_of
from tfenv.network.credentials import without_credentials
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_team_plans
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.project.file import PROJECT_FILE
from tfenv.project.template import render_project
from tfenv.request import Request
from tfenv.util.files import write_atomically
from tfenv.workflows.steps.requests import RequestOptions, build_request
from tfenv.workflows.steps.team_locks import warn_once_each


@dataclass(frozen=True)
class InitResult:
    """This is the project that `init` wrote, with what each of its platforms would get today."""

    path: Path
    name: str
    plans: Sequence[Plan]


def init_project(
    directory: Path,
    asked: RequestOptions,
    progress: Progress,
    *,
    name: str | None = None,
    force: bool = False,
    offline: bool = False,
) -> InitResult:
    """Check that the request can be planned, and write it to `tfenv.toml` in this folder."""
    folder = store.real_path(directory)
    path = folder / PROJECT_FILE
    if os.path.lexists(folder) and not folder.is_dir():
        raise BadRequest(
            f"{directory} is a file, not a folder", hint="To read an old project's file, use `--from`."
        )
    if os.path.lexists(path) and not force:
        raise BadRequest(f"{path} exists", hint="Edit it, or add `--force` to start it afresh.")
    name = store.nearest_valid_name(folder.name) if name is None else store.validate_name(name)

    asked = replace(asked, platforms=asked.platforms or [current_platform()])
    request = build_request(asked, None, progress, check_pins_online=not offline)
    plans = make_team_plans(request, matrix_for(request), current_platform())
    warn_once_each(plans, progress)

    request = _remove_credentials(request, progress)
    request = _name_todays_versions(request, plans)
    write_atomically(path, render_project(name, request))
    return InitResult(path, name, plans)


def _remove_credentials(request: Request, progress: Progress) -> Request:
    """Take passwords out of the packages' addresses, since the file will be committed."""
    packages = tuple(without_credentials(line) if "://" in line else line for line in request.packages)
    if packages != request.packages:
        progress.warn(f"{PROJECT_FILE} leaves out the credential in an address. Put it in ~/.netrc.")
    return replace(request, packages=packages)


def _name_todays_versions(request: Request, plans: Sequence[Plan]) -> Request:
    """Name the TensorFlow and the Python that were left open. "The newest" would differ between teammates."""
    target = plans[0].target
    if request.tensorflow is None or request.tensorflow.strip().lower() == "latest":
        request = replace(request, tensorflow=str(series_of(target.tensorflow)))
    if not request.python:
        has_one_python = all(plan.target.python == target.python for plan in plans)
        request = replace(request, python=str(target.python) if has_one_python else None)
    return request
