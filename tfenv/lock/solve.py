"""This module makes a lock from plans: it solves each platform's conda and Python packages."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from packaging.utils import canonicalize_name

from tfenv.lock.conda_specs import parse_conda_specs
from tfenv.lock.formats.conda_import import preload_conda_writer
from tfenv.lock.model import Lock
from tfenv.lock.solver_files import claim_solver_files
from tfenv.lock.solving.by_date.releases import ReleaseIndex
from tfenv.lock.solving.earlier_pins import PreviousLock
from tfenv.lock.solving.folder_metadata import FolderReader
from tfenv.lock.solving.job import SolveJob
from tfenv.lock.solving.needed_indexes import require_indexes_of
from tfenv.lock.solving.one_platform import PlatformSolver
from tfenv.lock.solving.source_notice import report_source_packages
from tfenv.lock.staleness import request_without_credentials
from tfenv.lock.tool_errors import NetworkFailure
from tfenv.network.settings import NetworkSettings, load_network_settings
from tfenv.network.uv import default_index, order_indexes
from tfenv.plan.model import Plan
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.util.spellings import standard_request
from tfenv.util.words import join_words


def solve(
    request: Request,
    plans: Sequence[Plan],
    progress: Progress,
    *,
    previous: Lock | None = None,
    upgrade: Collection[str] | bool = False,
    project_dir: Path | None = None,
    other_locks: Sequence[Lock] = (),
) -> Lock:
    """Lock the packages of these plans, which are one for each platform and share a back end.

    The request adds its conda packages, its groups and its local folders, whose paths start at `project_dir`.
    The versions of `previous` stay where they still fit, except for the packages named in `upgrade`.
    `upgrade=True` lets every version move. `other_locks` keep no versions, but like `previous` they show
    which indexes must not be skipped.
    """
    with claim_solver_files(progress):
        settings = _load_settings([previous, *other_locks] if previous else other_locks, progress)
        return _solve(
            request, plans, settings, progress, previous=previous, upgrade=upgrade, project_dir=project_dir
        )


def _solve(
    request: Request,
    plans: Sequence[Plan],
    settings: NetworkSettings,
    progress: Progress,
    *,
    previous: Lock | None,
    upgrade: Collection[str] | bool,
    project_dir: Path | None,
) -> Lock:
    if upgrade is True:
        previous = None
    upgrading = frozenset(() if isinstance(upgrade, bool) else map(canonicalize_name, upgrade))
    folder_reader = FolderReader(project_dir or Path.cwd(), settings, progress)
    job = SolveJob(
        request,
        conda_specs=parse_conda_specs(request.conda_packages),
        folders=folder_reader.read_all(request.local_packages),
        previous=PreviousLock(previous, upgrading),
        settings=settings,
        progress=progress,
        index=ReleaseIndex(settings),
    )
    plans = sorted(plans, key=lambda plan: plan.target.platform)
    solvers = [PlatformSolver(job, plan) for plan in plans]
    platform_names = ", ".join(plan.target.platform for plan in plans)
    with progress.step(f"Choosing package versions for {platform_names}"), ExitStack() as stack:
        stack.enter_context(_naming_settings(settings))
        if plans[0].target.backend == "conda":
            # The caller will write this lock, and this process only waits for its children meanwhile.
            stack.enter_context(preload_conda_writer())
        with ThreadPoolExecutor(len(plans)) as pool:
            platforms = tuple(pool.map(PlatformSolver.lock, solvers))
    _warn_of_fallbacks(solvers, progress)
    for platform_lock in platforms:
        report_source_packages(platform_lock, job.index, progress)
    return Lock(request_without_credentials(standard_request(request)), platforms)


def _load_settings(earlier_locks: Sequence[Lock], progress: Progress) -> NetworkSettings:
    """Read the user's network settings, and tell of those that tfenv does not follow."""
    settings = require_indexes_of(earlier_locks, load_network_settings(progress))
    for note in settings.notes:
        progress.note(note)
    if settings.has_mixed_indexes and not settings.index_strategy:
        indexes = ", ".join(index or default_index() for index in order_indexes(settings))
        progress.note(
            f"Both uv and pip have indexes set. A package comes from the first that has its name: {indexes}. "
            "To put your own index first, name it in UV_INDEX."
        )
    return settings


@contextmanager
def _naming_settings(settings: NetworkSettings) -> Iterator[None]:
    """Add to a failure of the network where its mirror and its proxy are set."""
    try:
        yield
    except NetworkFailure as failure:
        failure.context = settings.add_sources(failure.context)
        raise


def _warn_of_fallbacks(solvers: Sequence[PlatformSolver], progress: Progress) -> None:
    """Warn once of each fallback. One that only some platforms have names them."""
    warnings: dict[tuple[str, str], str] = {}
    platforms: dict[tuple[str, str], list[str]] = {}
    for solver in solvers:
        for fallback in solver.fallbacks:
            release = (fallback.name, fallback.version)
            warnings.setdefault(release, fallback.warning)
            platforms.setdefault(release, []).append(solver.first_plan.target.platform)
    for release, warning in warnings.items():
        is_everywhere = len(platforms[release]) == len(solvers)
        progress.warn(warning if is_everywhere else f"On {join_words(platforms[release])}, {warning}")
