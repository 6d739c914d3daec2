"""This module turns an old project's own files into a request, for every job that has `--from`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tfenv.host.model import Host
from tfenv.importer.import_project import import_project
from tfenv.importer.model import ImportedProject, Notice
from tfenv.importer.notices import merge_dropped_lines
from tfenv.importer.unlisted_imports import is_needed
from tfenv.matrix import load_matrix
from tfenv.matrix.new_releases import matrix_for
from tfenv.plan.model import Origins, Plan
from tfenv.plan.planner import make_plan, make_team_plans
from tfenv.platforms import current_platform
from tfenv.progress import Progress, format_count
from tfenv.request import Request
from tfenv.store import ProjectCode, ProjectImport, real_path

_MAX_ITEMS_SHOWN = 10


def import_request(
    path: Path,
    given: Request,
    host: Host | None,
    progress: Progress,
    *,
    check_pins_online: bool,
    offline: bool,
) -> tuple[Request, Origins, ProjectCode | None]:
    """Return the request that brings the project back, the evidence for it, and what its code imports.

    Each line that had to change is reported.

    What the user has `given` wins over the project's files. The project is fitted to the `host`, or to a
    whole team if there is no host. `check_pins_online` also tries its pins against the package index.
    """
    default_platform = host.platform if host else current_platform()

    def make_plans(request: Request) -> Sequence[Plan]:
        matrix = matrix_for(request, offline=offline)
        if host is None:
            return make_team_plans(request, matrix, default_platform)
        return (make_plan(request, host, matrix),)

    platform = given.platforms[0].lower() if given.platforms else default_platform
    with progress.step("Reading the project"):
        imported = import_project(path, given, load_matrix(), make_plans, platform=platform)
    for index in imported.unused_indexes:  # the user must hear this before any name is looked up
        progress.warn(
            f"{index.file} also takes packages from {index.url}, but tfenv does not look there. "
            "If one of them is private, a stranger's public package of the same name could be installed. "
            "In that case, stop now. Delete that package from the file, "
            "or add its index to your pip or uv settings."
        )
    if check_pins_online and not offline:
        # The solvers are slow to import.
        from tfenv.importer.check_conda import check_conda_packages
        from tfenv.importer.check_pins import relax_uninstallable_pins
        from tfenv.lock.solver_files import claim_solver_files

        with claim_solver_files(progress):
            imported = check_conda_packages(imported, make_plans, progress)
            imported = relax_uninstallable_pins(imported, make_plans, progress)

    _report_changes(imported, progress, was_checked_online=check_pins_online)
    if host is None and imported.origins.series:  # a job with a host shows a plan, which cites this
        progress.note(f"TensorFlow {imported.request.tensorflow}: {imported.origins.series}.")
    for notice in imported.notices:
        _report_notice(notice, progress)
    return imported.request, imported.origins, _describe_code(imported)


def _report_changes(imported: ImportedProject, progress: Progress, *, was_checked_online: bool) -> None:
    packages = (*imported.dependencies, *imported.conda_dependencies)
    count = len([package for package in packages if not package.dropped])
    progress.note(f"Read {imported.path}: TensorFlow, and {format_count(count, 'other package')}.")
    for change in merge_dropped_lines(imported.changes):
        progress.note(f"  {change}")
    if count and not was_checked_online:
        progress.note(
            "`tfenv lock` and `tfenv create` also check these versions online, and may change more."
        )


def _report_notice(notice: Notice, progress: Progress) -> None:
    if notice.is_warning:
        progress.warn(notice.text)
    else:
        progress.note(notice.text)
    for item in notice.items[:_MAX_ITEMS_SHOWN]:
        progress.note(f"  {item}")
    if len(notice.items) > _MAX_ITEMS_SHOWN:
        progress.note(f"  and {len(notice.items) - _MAX_ITEMS_SHOWN} more, which `--verbose` lists")
    for item in notice.items[_MAX_ITEMS_SHOWN:]:
        progress.detail(f"  {item}")
    if notice.advice:
        progress.note(notice.advice)


def _describe_code(imported: ImportedProject) -> ProjectCode | None:
    """Return what an environment must know to import the project, and to test the project's imports."""
    if not imported.code.file_count:
        return None
    packages = (*imported.dependencies, *imported.conda_dependencies)
    dropped = {package.name for package in packages if package.dropped and package.name}
    left_out = dropped - {package.name for package in packages if not package.dropped}
    imports: dict[str, ProjectImport] = {}
    for use, package in imported.imports.items():  # the needed ones come first
        if package not in left_out and not use.is_guarded:
            whole = ProjectImport(use.module, str(use.place), is_needed(use, imported.code))
            imports.setdefault(use.module, whole)
            for member in use.members:
                name = f"{use.module}.{member}"
                imports.setdefault(name, replace(whole, module=name, is_member=True))
    # The test ends with a warning about these, unless another package happens to bring them.
    unserved = [use for use, package in imported.imports.items() if package in left_out]
    for use in (*unserved, *imported.missing_imports):
        if is_needed(use, imported.code):
            imports.setdefault(use.module, ProjectImport(use.module, str(use.place), is_required=False))
    folder = real_path(imported.root)
    roots = [folder / root for root in imported.code.import_roots]
    import_paths = tuple(str(root) for root in roots if not _runs_at_start(root))
    typed = (*imported.base_request.packages, *imported.base_request.conda_packages)
    return ProjectCode(str(folder), import_paths, tuple(imports.values()), typed)


def _runs_at_start(folder: Path) -> bool:
    """Tell whether Python would run a file in this folder at every start, if that were on its search path."""
    return any(next(folder.glob(f"{name}*"), None) for name in ("sitecustomize", "usercustomize"))
