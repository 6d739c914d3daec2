"""`--from`, for every command that has it."""

from collections.abc import Sequence
from pathlib import Path

from tfenv.cli.output import ConsoleProgress, message
from tfenv.host.model import Host
from tfenv.importer.importer import import_project
from tfenv.matrix import load_matrix
from tfenv.matrix.upstream import matrix_for
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_plan, make_team_plans
from tfenv.platforms import current_platform
from tfenv.request import Request


def imported_request(source: Path, flags: Request, host: Host | None, *, solving: bool) -> Request:
    """With no host, the plan is a team's. `solving` also tries the pins against the index."""
    here = host.platform if host else current_platform()

    def planner(request: Request) -> Sequence[Plan]:
        matrix = matrix_for(request)
        return (make_plan(request, host, matrix),) if host else make_team_plans(request, matrix, here)

    platform = flags.platforms[0].lower() if flags.platforms else here
    imported = import_project(source, flags, load_matrix(), planner, platform=platform)
    if solving:
        from tfenv.importer.check_pins import settled

        imported = settled(imported, planner, ConsoleProgress())
    request = imported.request
    count = sum(not entry.dropped for entry in imported.entries)
    message(f"Read {imported.path}: TensorFlow, and {count} other package{'' if count == 1 else 's'}.")
    for change in imported.changes:
        message(f"  {change}")
    if count and not solving:
        message(
            "`lock` and `create` also try the pins against the index, and list any more that must give way."
        )
    return request
