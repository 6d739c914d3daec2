"""This module does the job of `tfenv plan`: it says what `create` would install, and changes nothing."""

from collections.abc import Sequence

from tfenv.host.detect import detect_host
from tfenv.matrix.new_releases import matrix_for
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_plan
from tfenv.progress import Progress
from tfenv.project.model import Project
from tfenv.workflows.steps.requests import RequestOptions, build_request


def plan_environment(
    asked: RequestOptions, project: Project | None, progress: Progress, *, launcher: Sequence[str] = ()
) -> Plan:
    """Return the plan for this machine, or for the nodes that a cluster's launcher gives."""
    host = detect_host(launcher, on_message=progress.note)
    request = build_request(asked, project, progress, host=host)
    return make_plan(request, host, matrix_for(request))
