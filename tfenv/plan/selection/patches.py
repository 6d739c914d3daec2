"""This module lists the patches of TensorFlow that `--tf` and `--as-of` allow."""

from datetime import date

from packaging.version import Version

from tfenv.matrix import Matrix
from tfenv.matrix.versions import parse_version_range, series_of
from tfenv.plan.inputs.checked_request import CheckedRequest
from tfenv.plan.rejection import PlanningStep, Rejection
from tfenv.util.spellings import LATEST


def allowed_patches(checked: CheckedRequest, matrix: Matrix) -> list[Version]:
    """Return the patches that the request allows, newest first. Raise Rejection if there are none."""
    text = checked.request.tensorflow
    wants_latest = text == LATEST

    patches = list(reversed(matrix.versions))
    if text is not None and not wants_latest:
        patches = _keep_matching(patches, text, matrix)
    if checked.request.as_of is not None:
        patches = _keep_released_by(patches, checked.request.as_of, matrix)
    if wants_latest:
        series = _latest_series(patches, checked.platform, matrix)
        patches = [patch for patch in patches if series_of(patch) == series]
    return patches


def _keep_matching(patches: list[Version], text: str, matrix: Matrix) -> list[Version]:
    known = f"tfenv knows TensorFlow {matrix.releases[0].series} to {matrix.versions[-1]}."
    specifier = parse_version_range(text)
    if specifier is None:
        forms = "You can write 2.8, 2.8.0, a range such as '>=2.9,<2.12', or latest."
        raise Rejection(PlanningStep.RELEASE, f"{text!r} is not a TensorFlow version", f"{forms} {known}")
    matching = [patch for patch in patches if patch in specifier]
    if not matching:
        raise Rejection(PlanningStep.RELEASE, f"No TensorFlow release matches {text}", known)
    return matching


def _keep_released_by(patches: list[Version], day: date, matrix: Matrix) -> list[Version]:
    released = [patch for patch in patches if _release_day(patch, matrix) <= day]
    if not released:
        oldest = patches[-1]
        message = f"TensorFlow {oldest} came out on {_release_day(oldest, matrix)}, which is after {day}"
        raise Rejection(PlanningStep.RELEASE, message)
    return released


def _release_day(patch: Version, matrix: Matrix) -> date:
    return min(wheels.uploaded for wheels in matrix.wheels_of(patch))


def _latest_series(patches: list[Version], platform: str, matrix: Matrix) -> Version:
    """Return the newest series that has a wheel for the platform, or failing that the newest of all."""
    for patch in patches:
        if matrix.pythons(patch, platform):
            return series_of(patch)
    return series_of(patches[0])
