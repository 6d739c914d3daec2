"""This module turns an old project's own files into a request, for every job that has `--from`."""

from collections.abc import Sequence
from pathlib import Path

from tfenv.host.model import Host
from tfenv.importer.import_project import import_project
from tfenv.importer.readers.discovery import find_lock_files
from tfenv.matrix import load_matrix
from tfenv.matrix.new_releases import matrix_for
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_plan, make_team_plans
from tfenv.platforms import current_platform
from tfenv.progress import Progress, format_count
from tfenv.request import Request
from tfenv.util.process import quote_command


def import_request(
    path: Path,
    given: Request,
    host: Host | None,
    progress: Progress,
    *,
    check_pins_online: bool,
    offline: bool,
) -> Request:
    """Return the request that brings the old project back, and report each line that had to change.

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
    with progress.step("Reading the old project"):
        imported = import_project(path, given, load_matrix(), make_plans, platform=platform)
    for url in imported.unused_indexes:  # the user must hear this before any name is looked up
        progress.warn(
            f"{imported.path.name} also takes packages from {url}, but tfenv does not look there. "
            "If one of them is private, a stranger's public package of the same name could be installed. "
            "In that case, stop now. Delete that package from the file, "
            "or add its index to your pip or uv settings."
        )
    if check_pins_online and not offline:
        # The solvers are slow to import.
        from tfenv.importer.check_pins import relax_uninstallable_pins

        imported = relax_uninstallable_pins(imported, make_plans, progress)

    request = imported.request
    count = len([dependency for dependency in imported.dependencies if not dependency.dropped])
    progress.note(f"Read {imported.path}: TensorFlow, and {format_count(count, 'other package')}.")
    for change in imported.changes:
        progress.note(f"  {change}")
    if count and not check_pins_online:
        progress.note(
            "`tfenv lock` and `tfenv create` also check these versions online, and may change more."
        )
    _mention_unread_lock(path, imported.path, progress)
    return request


def _mention_unread_lock(given_path: Path, read_path: Path, progress: Progress) -> None:
    """Say how to start from the folder's lock, if a list of packages was chosen ahead of it."""
    locks = find_lock_files(given_path) if given_path.is_dir() else []
    if locks and read_path not in locks:
        flag = quote_command(["--from", locks[0]])
        progress.note(f"To keep the exact versions in {locks[0].name}, use `{flag}` instead.")
