"""This module chooses what to write for `tf` and `python` when the user asks for another TensorFlow."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.matrix.versions import allows_series, parse_version_range, series_of
from tfenv.plan.model import Plan
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.util.spellings import LATEST, standard_python, standard_tensorflow
from tfenv.workflows.steps.changes.scope import Scope


def choose_release(
    scope: Scope, request: Request, tensorflow: str | None, python: str | None, progress: Progress
) -> tuple[str | None, str | None]:
    """Return the request's new TensorFlow and new Python. None means that one stays as it is written."""
    python = None if python is None else standard_python(python)
    if tensorflow is None:
        return None, python

    tensorflow = standard_tensorflow(tensorflow)
    # Python is left open at first, so that the one in the file cannot hold `latest` back.
    plans = scope.plan(replace(request, tensorflow=tensorflow, python=python))
    series = series_of(plans[0].target.tensorflow)
    if tensorflow == LATEST:
        tensorflow = str(series)  # "latest" would mean another release for each teammate
    if python is not None or request.python is None:
        return tensorflow, python

    request = replace(request, tensorflow=tensorflow)
    if _can_plan(request, scope):
        return tensorflow, None
    python = str(_find_nearest_python(request, plans, scope))
    progress.note(
        f"TensorFlow {series} cannot be used with Python {request.python} here, so Python moves to {python}."
    )
    return tensorflow, python


def _find_nearest_python(request: Request, open_plans: Sequence[Plan], scope: Scope) -> Version:
    """Return the Python nearest to the request's that works. The user's packages most likely suit it too."""
    newest = min(plan.target.python for plan in open_plans)
    old_range = parse_version_range(standard_python(request.python or ""))
    older_pythons = [Version(f"{newest.major}.{minor}") for minor in range(newest.minor)]
    old_pythons = [python for python in older_pythons if old_range and allows_series(old_range, python)]
    if not old_pythons:
        return newest  # the old Python is too new, so the newest that works is the nearest
    for python in older_pythons:
        if python > max(old_pythons) and _can_plan(replace(request, python=str(python)), scope):
            return python
    return newest


def _can_plan(request: Request, scope: Scope) -> bool:
    with suppress(BadRequest):
        scope.plan(request)
        return True
    return False
