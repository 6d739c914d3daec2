"""A team's locks: one for each back end that its platforms need."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from packaging.utils import canonicalize_name

from tfenv.errors import BadRequest
from tfenv.lock.changes import staleness
from tfenv.lock.model import Lock
from tfenv.lock.storage import backend_of, lock_name, read_lock
from tfenv.matrix import load_matrix
from tfenv.matrix.upstream import matrix_for
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_team_plans
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.request import Backend, Request

Upgrade = Collection[str] | bool


def make_locks(
    request: Request, directory: Path, progress: Progress, *, upgrade: Upgrade = False
) -> dict[Path, Lock]:
    """The pins of the locks in `directory` are kept. Nothing is written."""
    paths = standard_paths(directory)
    found = read_locks(paths.values())
    earlier = list(found.values())
    request = in_chosen_format(request, earlier)
    solved = solve_team(request, team_plans(request, earlier, upgrade), earlier, progress, upgrade)
    made = {paths[backend]: lock for backend, lock in solved.items()}
    for line in left_behind(found, made, request):
        progress.warn(line)
    return made


def in_chosen_format(request: Request, earlier: Sequence[Lock]) -> Request:
    """A project that was locked with `--format` stays in that format."""
    chosen = earlier[0].request.backend if len(earlier) == 1 else None
    return replace(request, backend=request.backend or chosen)


def left_behind(found: Mapping[Path, Lock], needed: Collection[Path], request: Request) -> list[str]:
    """A stale lock in the other format is never deleted unasked, and never passed over in silence."""
    return [
        f"{path.name} is stale, and this request does not use it. Delete it, or update it with "
        f"`tfenv lock --format {backend_of(lock)}`."
        for path, lock in found.items()
        if path not in needed and staleness(lock, replace(request, backend=None))
    ]


def standard_paths(directory: Path) -> dict[Backend, Path]:
    return {"conda": directory / lock_name("conda"), "pip": directory / lock_name("pip")}


def read_locks(paths: Collection[Path]) -> dict[Path, Lock]:
    return {path: read_lock(path) for path in paths if path.exists()}


def team_plans(
    request: Request, earlier: Sequence[Lock] = (), upgrade: Upgrade = False, *, offline: bool = False
) -> tuple[Plan, ...]:
    """TensorFlow is a pin like any other: a range that now has a newer release stays where it was locked."""

    def planned(asked: Request) -> tuple[Plan, ...]:
        return make_team_plans(asked, load_matrix() if offline else matrix_for(asked), current_platform())

    plans = planned(request)
    locked = {
        part.target.tensorflow
        for lock in earlier
        for part in lock.platforms
        if not staleness(lock, replace(request, packages=lock.request.packages))
    }
    names = upgrade if isinstance(upgrade, Collection) else ()
    moving = upgrade is True or {"tensorflow", plans[0].target.distribution} & set(
        map(canonicalize_name, names)
    )
    if len(locked) == 1 and not moving and locked != {plan.target.tensorflow for plan in plans}:
        with suppress(BadRequest):
            return planned(replace(request, tensorflow=f"=={locked.pop()}"))
    return plans


def solve_team(
    request: Request, plans: Sequence[Plan], earlier: Sequence[Lock], progress: Progress, upgrade: Upgrade
) -> Mapping[Backend, Lock]:
    from tfenv.lock.solve import solve

    _check_names(upgrade, earlier)
    for warning in dict.fromkeys(warning for plan in plans for warning in plan.warnings):
        progress.warn(warning)
    made = {}
    for backend in sorted({plan.target.backend for plan in plans}):
        own = [plan for plan in plans if plan.target.backend == backend]
        # The lock in this format counts first; the other still has versions to offer.
        ordered = sorted(earlier, key=lambda lock: backend_of(lock) != backend)
        parts = tuple(part for lock in ordered for part in lock.platforms)
        previous = Lock(ordered[0].request, parts) if ordered else None
        made[backend] = solve(request, own, progress, previous=previous, upgrade=upgrade)
    return made


def _check_names(upgrade: Upgrade, earlier: Sequence[Lock]) -> None:
    if isinstance(upgrade, bool) or not earlier:
        return
    packages = (package for lock in earlier for part in lock.platforms for package in part.packages)
    known = {"tensorflow", *(canonicalize_name(package.name) for package in packages)}
    for name in upgrade:
        if canonicalize_name(name) not in known:
            nearest = get_close_matches(name, sorted(known), n=1)
            raise BadRequest(
                f"The lock has no package named {name!r} to upgrade",
                hint=f"Did you mean `{nearest[0]}`?" if nearest else "`tfenv add` adds a package.",
            )
