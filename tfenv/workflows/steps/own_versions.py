"""This module helps `init --pyproject` choose versions that suit the other files of the package."""

from contextlib import suppress
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from tfenv.errors import BadRequest
from tfenv.importer.own_versions import read_built_versions, read_pinned_python
from tfenv.matrix import load_matrix
from tfenv.matrix.new_releases import matrix_for
from tfenv.matrix.versions import allows_series, parse_version_range, series_of
from tfenv.plan.planner import make_team_plans
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.project.model import Project
from tfenv.request import Request
from tfenv.target import Target


def follow_own_versions(given: Request, project: Project, progress: Progress) -> Request:
    """Fill in the TensorFlow and the Python that the user left open, where the package's files state them.

    `project` is the pyproject.toml as it would be with only what the user has `given`.
    """
    built = read_built_versions(project.directory, current_platform(), load_matrix())
    request = replace(
        project.request,
        tensorflow=project.request.tensorflow or built.tensorflow,
        python=project.request.python or built.python,
    )
    pinned_python = None if given.python else read_pinned_python(project.directory)
    if pinned_python:
        request = _try_python(request, pinned_python, progress)
    if request == project.request:
        return given

    target = _plan_first_target(request)
    if request.tensorflow != project.request.tensorflow:
        series = str(series_of(target.tensorflow))
        is_newest_patch = (
            _plan_first_target(replace(request, tensorflow=series)).tensorflow == target.tensorflow
        )
        given = replace(given, tensorflow=series if is_newest_patch else str(target.tensorflow))
    if request.python != project.request.python:
        given = replace(given, python=str(target.python))
    return given


def _try_python(request: Request, python: str, progress: Progress) -> Request:
    """Return the request with this Python if that works. Otherwise warn, and return it as it is."""
    pinned = replace(request, python=f"=={python}.*")
    allowed = parse_version_range(request.python or "") or SpecifierSet()
    with suppress(BadRequest):
        if allows_series(allowed, _plan_first_target(pinned).python):
            return pinned
    progress.warn(f"`.python-version` names Python {python}, which does not fit. tfenv chooses another.")
    return request


def _plan_first_target(request: Request) -> Target:
    return make_team_plans(request, matrix_for(request), current_platform())[0].target
