"""This module tries an imported project's pins online, and relaxes those that cannot be installed."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from tfenv.importer.available_wheels import repin_to_available_wheel
from tfenv.importer.conflicts import ResolverFailure, relax_conflicting_pins
from tfenv.importer.dependency import Dependency
from tfenv.importer.model import ImportedProject, Planner
from tfenv.lock.solving.earlier_pins import EarlierPins
from tfenv.lock.solving.one_cuda import resolve_with_one_cuda
from tfenv.lock.solving.python_packages import resolve_python_packages
from tfenv.lock.solving.uv_errors import BuildFailed, NoSolution
from tfenv.network.index_pages import list_file_urls
from tfenv.network.settings import NetworkSettings, load_network_settings
from tfenv.network.uv import default_index
from tfenv.progress import Progress
from tfenv.target import Target

_PARALLEL_REQUESTS = 8
_RETRIES = 3


def relax_uninstallable_pins(
    project: ImportedProject, planner: Planner, progress: Progress
) -> ImportedProject:
    """Return the project with as few pins changed as the index and the resolver require.

    A conflict that no pin causes is left in place, for the real solve to explain.
    """
    if all(package.dropped for package in project.dependencies):
        return project
    settings = load_network_settings()
    targets = [plan.target for plan in planner(project.request)]
    check_against_index = partial(_check_against_index, targets=targets, settings=settings)
    try_resolving = partial(_try_resolving, project=project, planner=planner, settings=settings)

    with progress.step("Checking the project's package versions"):
        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            packages = list(pool.map(check_against_index, project.dependencies))
        packages = relax_conflicting_pins(packages, try_resolving)
    return replace(project, dependencies=tuple(packages))


def _check_against_index(
    package: Dependency, *, targets: Sequence[Target], settings: NetworkSettings
) -> Dependency:
    """Fetch the package's list of files from each index, and change its pin if no file can be used."""
    applicable_targets = [target for target in targets if package.applies_to(target.platform, target.python)]
    if package.dropped or package.url or not applicable_targets:
        return package
    filenames: list[str] = []
    with settings.open_session(retries=_RETRIES) as session:
        for index in (*settings.extra_indexes, settings.index or default_index()):
            filenames += list_file_urls(session, index, package.name)
    return repin_to_available_wheel(package, filenames, applicable_targets)


def _try_resolving(
    packages: Sequence[Dependency], *, project: ImportedProject, planner: Planner, settings: NetworkSettings
) -> ResolverFailure | None:
    """Resolve the project with these packages on each platform, and return the first failure, if any."""
    request = replace(project, dependencies=tuple(packages)).request
    silent = Progress()
    # `same_stack` skips the search for the versions of TensorFlow's own era. Those are only preferences,
    # so they cannot change whether a solution exists.
    resolve = partial(
        resolve_python_packages,
        settings=settings,
        progress=silent,
        as_of=request.as_of,
        earlier=EarlierPins(same_stack=True),
    )
    for plan in planner(request):
        try:
            resolve_with_one_cuda(plan, resolve, silent)
        except (NoSolution, BuildFailed) as failure:
            return failure
    return None
