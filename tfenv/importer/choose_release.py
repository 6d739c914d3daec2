"""This module turns the series that suit a project into a TensorFlow and a Python that have a plan."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.importer.evidence.series import series_in, to_range
from tfenv.importer.evidence.weigh import Weighing
from tfenv.importer.model import VersionChoice
from tfenv.matrix.model import Matrix
from tfenv.matrix.versions import nearest_first, series_of
from tfenv.plan.model import Plan
from tfenv.request import Request


def choose_release(
    request: Request, weighing: Weighing, choose: Callable[[Request], VersionChoice], matrix: Matrix
) -> tuple[Request, VersionChoice]:
    """Choose among the best series or, if none has a plan, take the nearest fallback that has one.

    The request comes back with the range that was chosen from. Raise the refusal of the best series if no
    fallback has a plan either.
    """
    if request.tensorflow:
        return request, choose(request)
    ranges = [weighing.best]
    if weighing.best:
        fallbacks = nearest_first(weighing.fallbacks - weighing.best, max(weighing.best))
        ranges += [frozenset([series]) for series in fallbacks]
    refusals = []
    for series in ranges:
        limited = replace(request, tensorflow=_as_tf_flag(series, weighing.required, matrix))
        try:
            return limited, choose(limited)
        except BadRequest as refusal:
            refusals.append(refusal)
    raise refusals[0]


def pin_request(request: Request, plans: Sequence[Plan], matrix: Matrix) -> Request:
    """Name the chosen TensorFlow and Python in the request, where all its platforms share them.

    The project's pins were adjusted to these plans, so the request must lead to the same plans again.
    """
    tensorflow = plans[0].target.tensorflow
    python = plans[0].target.python
    if all(plan.target.tensorflow == tensorflow for plan in plans) and request.tensorflow != str(tensorflow):
        series = series_of(tensorflow)
        has_newer_patch = any(known > tensorflow and series_of(known) == series for known in matrix.versions)
        request = replace(request, tensorflow=str(tensorflow if has_newer_patch else series))
    if all(plan.target.python == python for plan in plans):
        request = replace(request, python=str(python))
    return request


def _as_tf_flag(series: frozenset[Version], required: SpecifierSet, matrix: Matrix) -> str | None:
    """Return the value of `--tf` for these series, within the required range. None allows anything."""
    specifier = required
    if series != series_in(required, matrix):
        specifier &= to_range(series, matrix)
    pins = [clause.version for clause in specifier if clause.operator == "=="]
    for pin in pins:
        is_wildcard = pin.endswith(".*")
        if is_wildcard and len(specifier) > 1:
            continue  # the other clauses may narrow it, so the whole range is needed
        version = Version(pin.removesuffix(".*"))
        if len(version.release) > 1:
            return str(_known_patch_or_series(version, matrix))
    return str(specifier) or None


def _known_patch_or_series(version: Version, matrix: Matrix) -> Version:
    """Return the patch that a version names. One that was withdrawn, or only conda had, gives its series."""
    patches = [known for known in matrix.versions if known.base_version == str(version)]
    if patches and len(version.release) > 2:
        return max(patches)
    return series_of(version)
