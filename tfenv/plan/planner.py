"""This module is the entry to the plan stage. The package's docstring describes its steps."""

from dataclasses import replace

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.plan import team
from tfenv.plan.advice.refusal import explain_rejection
from tfenv.plan.assembly.assemble import assemble_plan
from tfenv.plan.inputs.checked_request import check_request
from tfenv.plan.model import Plan, PlanInputs
from tfenv.plan.rejection import Rejection
from tfenv.plan.selection.search import can_plan, select_candidate
from tfenv.request import Device, Request


def make_plan(request: Request, host: Host, matrix: Matrix) -> Plan:
    """Return the plan that meets this request on this host.

    If there is none, raise BadRequest with a hint that names the nearest requests that work.
    """
    checked = check_request(request, host, matrix)
    try:
        candidate = select_candidate(checked, matrix)
    except Rejection as rejection:
        raise explain_rejection(rejection, checked, host, matrix) from None
    plan = assemble_plan(candidate, checked, matrix)
    return replace(plan, inputs=PlanInputs(request, host, matrix))


def make_team_plans(request: Request, matrix: Matrix, default_platform: str) -> tuple[Plan, ...]:
    """Return one plan for each platform of a lock. This machine's hardware plays no part."""
    requests = team.split_by_platform(request, default_platform)
    if len(requests) == 1 and request.device == "gpu":
        # The CPU would be no answer here, so a platform with no GPU build is refused.
        return (make_plan(requests[0], team.NO_HOST, matrix),)

    if len(requests) > 1:
        requests = team.align_versions(requests, matrix)
    plans = [_plan_with_cpu_fallback(platform_request, matrix) for platform_request in requests]

    if len({plan.target.tensorflow for plan in plans}) > 1:
        versions = ", ".join(f"{plan.target.tensorflow} on {plan.target.platform}" for plan in plans)
        plans[0] = _add_warning(plans[0], f"No one TensorFlow suits every platform: it is {versions}.")
    return tuple(plans)


def runnable_series(host: Host, matrix: Matrix, device: Device | None = None) -> tuple[Version, ...]:
    """Return the series that `create` would build here, on this device or on the one that it chooses."""
    runnable = []
    for release in matrix.releases:
        request = Request(tensorflow=str(release.series), device=device or "auto")
        if can_plan(request, host, matrix):
            runnable.append(release.series)
    return tuple(runnable)


def _plan_with_cpu_fallback(request: Request, matrix: Matrix) -> Plan:
    """Plan for one platform of a lock. If it has no GPU build, it gets the CPU and a warning."""
    no_gpu_build = team.find_missing_gpu_build(request, matrix)
    if no_gpu_build is None:
        return make_plan(request, team.NO_HOST, matrix)
    plan = make_plan(replace(request, device="cpu"), team.NO_HOST, matrix)
    return _add_warning(plan, f"{no_gpu_build}, so that platform gets the CPU.")


def _add_warning(plan: Plan, warning: str) -> Plan:
    return replace(plan, warnings=(*plan.warnings, warning))
