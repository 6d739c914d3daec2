"""This module does the job of `tfenv plan`: it says what `create` would install, and changes nothing."""

from collections.abc import Sequence
from dataclasses import replace

from tfenv.host.detect import detect_host
from tfenv.matrix.new_releases import matrix_for
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_plan
from tfenv.progress import Progress
from tfenv.project.model import Project
from tfenv.workflows.steps.origins import find_origins
from tfenv.workflows.steps.requests import RequestOptions, build_request


def plan_environment(
    asked: RequestOptions, project: Project | None, progress: Progress, *, launcher: Sequence[str] = ()
) -> Plan:
    """Return the plan for this machine, or for the nodes that a cluster's launcher gives.

    In a project that has a lock, the lock decides, as it does for `create`.
    """
    host = detect_host(launcher, on_message=progress.note)
    built = build_request(asked, project, progress, host=host)
    request = built.request
    if request.conda_packages:
        from tfenv.lock.conda_specs import parse_conda_specs  # slow to import, and most plans have none

        parse_conda_specs(request.conda_packages)  # it refuses what `create` would refuse

    origins = find_origins(asked, project, built)
    plan = None
    if project is not None:
        from tfenv.workflows.steps.locked_plans import plan_from_project_lock  # locks are slow to import

        plan = plan_from_project_lock(request, project, host, origins)
    plan = plan or make_plan(request, host, matrix_for(request), origins=origins)
    if not request.conda_packages:
        return plan
    reason = f"These conda packages are installed too: {', '.join(request.conda_packages)}."
    return replace(plan, reasons=(*plan.reasons, reason))
