"""This module chooses the TensorFlow and the Python under which an old project has to change least."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.importer.adjust_pins import adjust_pins
from tfenv.importer.dependency import Dependency
from tfenv.importer.model import Planner, VersionChoice
from tfenv.importer.stated_versions import StatedVersions
from tfenv.matrix.model import Matrix
from tfenv.matrix.versions import allows_series, series_of
from tfenv.request import Request

_BROKEN_PIN_PENALTY = 1
_DROPPED_PACKAGE_PENALTY = 3
_PYTHON_3_MINORS = range(30)  # far more than exist


class _Cost(NamedTuple):
    """How far a choice strays from the project. Costs compare field by field, so the first matters most."""

    python_distance: int
    has_other_cuda: bool
    package_penalty: int
    has_other_python_than_builds: bool
    mentioned_python_distance: int


def choose_versions(
    request: Request,
    stated: StatedVersions,
    packages: Sequence[Dependency],
    matrix: Matrix,
    planner: Planner,
) -> VersionChoice:
    """Return the choice that costs the project least. Raise `BadRequest` if the request has no plan.

    Of choices that cost the same, the planner's own wins, and then the newest.
    """
    costed_choices = []
    for choice in _possible_choices(request, stated, matrix, planner):
        adjusted_packages = adjust_pins(packages, choice, matrix, planner)
        cost = _Cost(
            python_distance=_python_distance(stated.python, choice.python),
            has_other_cuda=not _allows_cuda_of(stated.cuda, choice.tensorflow, matrix),
            package_penalty=sum(map(_penalty, packages, adjusted_packages)),
            has_other_python_than_builds=stated.built_for_python not in (None, choice.python),
            mentioned_python_distance=_python_distance(stated.mentioned_python, choice.python),
        )
        if not any(cost):
            return choice  # nothing can beat it, and planning the rest takes time
        costed_choices.append((cost, choice))
    _cost, cheapest = min(costed_choices, key=lambda costed: costed[0])
    return cheapest


def _python_distance(allowed: SpecifierSet, python: Version) -> int:
    """Return how many minor versions lie between this Python and the nearest that the project allows."""
    if allows_series(allowed, python):
        return 0
    allowed_minors = [minor for minor in _PYTHON_3_MINORS if allows_series(allowed, Version(f"3.{minor}"))]
    if not allowed_minors:
        return python.minor  # a project for Python 2 is nearest to the oldest Python 3
    return min(abs(python.minor - minor) for minor in allowed_minors)


def _allows_cuda_of(allowed: SpecifierSet, tensorflow: Version, matrix: Matrix) -> bool:
    """Return whether the project allows the CUDA that this TensorFlow was built with."""
    if not allowed:
        return True
    release = matrix.release_of(tensorflow)
    if release is None or release.cuda is None:
        return False
    return allows_series(allowed, release.cuda)


def _penalty(before: Dependency, after: Dependency) -> int:
    """Return what an adjustment costs a package. Narrowing its range costs nothing."""
    if after.dropped != before.dropped:
        return _DROPPED_PACKAGE_PENALTY
    keeps_every_clause = set(before.specifier) <= set(after.specifier)
    return 0 if keeps_every_clause else _BROKEN_PIN_PENALTY


def _possible_choices(
    request: Request, stated: StatedVersions, matrix: Matrix, planner: Planner
) -> Iterator[VersionChoice]:
    """Yield each TensorFlow and Python that the request allows, starting with the planner's own choice."""
    default = _plan_choice(request, stated, planner)
    for variant in _request_variants(request, default, matrix):
        try:
            choice = _plan_choice(variant, stated, planner)
        except BadRequest:
            continue
        if _devices(choice) == _devices(default):  # no pin is worth losing the GPU
            yield choice
    # A team's platforms may have no one version in common, and then no variant has a plan.
    yield default


def _request_variants(request: Request, default: VersionChoice, matrix: Matrix) -> Iterator[Request]:
    """Yield the request pinned to each TensorFlow in its range, with each Python, newest first."""
    platform = default.plans[0].target.platform
    older_versions = _older_versions_in_range(request.tensorflow, default.tensorflow, matrix)
    for tensorflow in (default.tensorflow, *older_versions):
        variant = replace(request, tensorflow=f"=={tensorflow}")
        yield variant
        if not request.python:
            for python in reversed(matrix.pythons(tensorflow, platform)):
                yield replace(variant, python=str(python))


def _older_versions_in_range(tf_flag: str | None, newest: Version, matrix: Matrix) -> list[Version]:
    """Return the last allowed patch of each series before `newest`, newest first."""
    try:
        allowed = SpecifierSet(tf_flag or "")
    except ValueError:  # a plain version such as `2.8`, or `latest`, is not a range
        return []
    last_patches = {}
    for version in matrix.versions:  # oldest first
        if version in allowed and version < series_of(newest):
            last_patches[series_of(version)] = version
    return sorted(last_patches.values(), reverse=True)


def _plan_choice(request: Request, stated: StatedVersions, planner: Planner) -> VersionChoice:
    plans = planner(request)
    is_other_series = not allows_series(stated.tensorflow, plans[0].target.tensorflow)
    return VersionChoice(request, plans, is_other_series)


def _devices(choice: VersionChoice) -> list[str]:
    return [plan.target.device for plan in choice.plans]
