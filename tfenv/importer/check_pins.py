"""This module tries an imported project's lines online, and changes those that cannot be installed."""

from collections.abc import Sequence
from dataclasses import replace

from tfenv.importer.available_wheels import repin_to_available_wheel
from tfenv.importer.conflicts import relax_conflicting_pins
from tfenv.importer.dependency import Dependency
from tfenv.importer.inferred_lines import check_inferred_lines, works_as_it_is
from tfenv.importer.model import ImportedProject, Planner
from tfenv.importer.nearest_versions import repin_to_nearest_versions
from tfenv.importer.trials import Trials
from tfenv.lock.solving.by_date.releases import ReleaseIndex
from tfenv.network.settings import load_network_settings
from tfenv.progress import Progress
from tfenv.target import Target


def relax_uninstallable_pins(
    project: ImportedProject, planner: Planner, progress: Progress
) -> ImportedProject:
    """Return the project with as few pins changed as the index and the resolver require.

    A conflict that no pin causes is left in place, for the real solve to explain.
    """
    if all(package.dropped for package in project.dependencies):
        return project
    own = tuple(package for package in project.dependencies if not package.is_inferred)
    targets = [plan.target for plan in planner(replace(project, dependencies=own).request)]
    index = ReleaseIndex(load_network_settings())
    trials = Trials(project, planner, index)

    with progress.step("Checking the project's package versions"):
        index.fetch(package.name for package in project.dependencies if _select_targets(package, targets))
        packages = [_check_against_index(package, targets, index) for package in project.dependencies]
        if not works_as_it_is(packages, trials):
            packages = _resolve_conflicts(packages, trials, index, targets)
    return replace(project, dependencies=tuple(packages))


def _select_targets(package: Dependency, targets: Sequence[Target]) -> list[Target]:
    """Return the targets that take this package from an index."""
    if package.dropped or package.url:
        return []
    return [target for target in targets if package.applies_to(target.platform, target.python)]


def _check_against_index(package: Dependency, targets: Sequence[Target], index: ReleaseIndex) -> Dependency:
    """Change a package's pin if the index has no file that can be used for it."""
    applicable_targets = _select_targets(package, targets)
    if not applicable_targets:
        return package
    filenames = [file.filename for file in index.list_files(package.name)]
    return repin_to_available_wheel(package, filenames, applicable_targets)


def _resolve_conflicts(
    packages: Sequence[Dependency], trials: Trials, index: ReleaseIndex, targets: Sequence[Target]
) -> list[Dependency]:
    """Settle the project's own lines first, so that no line which tfenv added has a say in them."""
    own = [package for package in packages if not package.is_inferred]
    relaxed = relax_conflicting_pins(own, trials.try_resolving)
    settled = repin_to_nearest_versions(own, relaxed, trials, index, targets)
    inferred = [package for package in packages if package.is_inferred and not package.dropped]
    checked = check_inferred_lines(inferred, settled, trials)
    outcomes = dict(zip([*own, *inferred], [*settled, *checked], strict=True))
    return [outcomes.get(package, package) for package in packages]
