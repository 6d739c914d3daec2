"""Choosing the TensorFlow and the Python under which an old project has to change least."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.importer.entry import Entry
from tfenv.importer.relaxing import Candidate, Planner
from tfenv.matrix.model import Matrix
from tfenv.matrix.records import series_of
from tfenv.matrix.versions import allows_series
from tfenv.request import Request


@dataclass(frozen=True)
class Wishes:
    """What the project's own file asks for."""

    tensorflow: SpecifierSet
    python: SpecifierSet
    cuda: SpecifierSet
    built_for: Version | None  # the Python that most of its wheels or builds were made for
    packages: Sequence[Entry]


def best_candidate(request: Request, wishes: Wishes, matrix: Matrix, planner: Planner) -> Candidate:
    """Of those that tie, the planner's own choice, and then the newest. Raises the planner's refusal."""
    best: tuple[tuple[int, ...], Candidate] | None = None
    for candidate in _candidates(request, wishes, matrix, planner):
        release = matrix.release_of(candidate.tensorflow)
        fitted = zip(wishes.packages, candidate.fitted(wishes.packages), strict=True)
        cost = (
            _steps_from(wishes.python, candidate.python),
            not (release and release.cuda and allows_series(wishes.cuda, release.cuda)) and bool(wishes.cuda),
            sum(_loss(before, after) for before, after in fitted),
            wishes.built_for not in (None, candidate.python),
        )
        if best is None or cost < best[0]:
            best = (cost, candidate)
        if not any(cost):
            break
    assert best is not None
    return best[1]


def _steps_from(allowed: SpecifierSet, python: Version) -> int:
    """How many minor versions lie between this Python and the nearest that the project allows."""
    minors = (minor for minor in range(30) if allows_series(allowed, Version(f"3.{minor}")))
    return (
        0
        if allows_series(allowed, python)
        else min((abs(python.minor - it) for it in minors), default=python.minor)
    )


def _loss(before: Entry, after: Entry) -> int:
    """Narrowing a range loses nothing; breaking a pin does, and losing the package more so."""
    if after.dropped != before.dropped:
        return 3
    is_narrowed = set(before.specifier) <= set(after.specifier)
    return 0 if is_narrowed else 1


def _candidates(request: Request, wishes: Wishes, matrix: Matrix, planner: Planner) -> Iterator[Candidate]:
    def candidate(asked: Request) -> Candidate:
        plans = planner(asked)
        is_other = not allows_series(wishes.tensorflow, plans[0].target.tensorflow)
        return Candidate(asked, plans, planner, matrix, is_other)

    first = candidate(request)
    devices = [plan.target.device for plan in first.plans]
    for version in (first.tensorflow, *_older_in_range(request.tensorflow, first.tensorflow, matrix)):
        pythons = [] if request.python else matrix.pythons(version, first.plans[0].target.platform)
        for python in (request.python, *map(str, reversed(pythons))):
            with suppress(BadRequest):
                found = candidate(replace(request, tensorflow=f"=={version}", python=python))
                # No pin is worth the GPU.
                if [plan.target.device for plan in found.plans] == devices:
                    yield found
    yield first


def _older_in_range(asked: str | None, newest: Version, matrix: Matrix) -> list[Version]:
    """The last allowed patch of each older series, newest first. A plain version is not a range."""
    try:
        allowed = SpecifierSet(asked or "")
    except ValueError:
        return []
    older = (version for version in matrix.versions if version in allowed and version < series_of(newest))
    return sorted({series_of(version): version for version in older}.values(), reverse=True)
