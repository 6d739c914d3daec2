"""This module is the entry to the plan stage. The package's docstring describes its steps."""

from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.plan import team
from tfenv.plan.advice.refusal import explain_rejection
from tfenv.plan.assembly.assemble import assemble_plan
from tfenv.plan.inputs.checked_request import check_request
from tfenv.plan.model import Origins, Plan, PlanInputs
from tfenv.plan.rejection import Rejection
from tfenv.plan.selection.search import can_plan, select_candidate
from tfenv.request import Device, Request
from tfenv.util.spellings import LATEST


def make_plan(
    request: Request, host: Host, matrix: Matrix, *, origins: Origins | None = None, portable: bool = False
) -> Plan:
    """Return the plan that meets this request on this host.

    If there is none, raise BadRequest with a hint that names the nearest requests that work.
    Without `origins`, the reasons say that the user asked for each value in the request.
    The packages are chosen for the host's own glibc or macOS. Those of a `portable` plan also run on the
    older version that a team's lock is made for.
    """
    checked = replace(check_request(request, host, matrix), portable=portable)
    if origins:
        checked = replace(checked, origins=origins)
    try:
        candidate = select_candidate(checked, matrix)
    except Rejection as rejection:
        raise explain_rejection(rejection, checked, host, matrix) from None
    plan = assemble_plan(candidate, checked, matrix)
    return replace(plan, inputs=PlanInputs(request, host, matrix, portable))


def make_team_plans(
    request: Request, matrix: Matrix, default_platform: str, *, origins: Origins | None = None
) -> tuple[Plan, ...]:
    """Return one plan for each platform of a lock. This machine's hardware plays no part."""
    requests = team.split_by_platform(request, default_platform)
    if len(requests) == 1 and request.device == "gpu":
        # The CPU would be no answer here, so a platform with no GPU build is refused.
        return (make_plan(requests[0], team.NO_HOST, matrix, origins=origins),)

    origins = origins or Origins()
    if len(requests) > 1:
        aligned_requests = team.align_versions(requests, matrix)
        origins = team.explain_alignment(requests, aligned_requests, origins, matrix)
        requests = aligned_requests
    plans = [_plan_with_cpu_fallback(platform_request, matrix, origins) for platform_request in requests]

    if len({plan.target.tensorflow for plan in plans}) > 1:
        versions = ", ".join(f"{plan.target.tensorflow} on {plan.target.platform}" for plan in plans)
        warning = f"No single TensorFlow fits every platform, so the versions differ: {versions}."
        plans[0] = _add_warning(plans[0], warning)
    return tuple(plans)


def describe_latest(request: Request, plans: Sequence[Plan], matrix: Matrix) -> str | None:
    """Say what the team would get from `--tf latest`, such as "TensorFlow 2.22.0, but no GPU on win-64".

    Return None if the request names a TensorFlow, or if `latest` would give nothing newer than the plans.
    """
    if request.tensorflow is not None:
        return None
    try:
        latest_plans = make_team_plans(replace(request, tensorflow=LATEST), matrix, plans[0].target.platform)
    except BadRequest:
        return None
    return team.compare_plans(plans, latest_plans)


def runnable_series(host: Host, matrix: Matrix, device: Device | None = None) -> tuple[Version, ...]:
    """Return the series that `create` would build here, on this device or on the one that it chooses."""
    runnable = []
    for release in matrix.releases:
        request = Request(tensorflow=str(release.series), device=device or "auto")
        if can_plan(request, host, matrix):
            runnable.append(release.series)
    return tuple(runnable)


def _plan_with_cpu_fallback(request: Request, matrix: Matrix, origins: Origins) -> Plan:
    """Plan for one platform of a lock. If it has no GPU build, it gets the CPU and a warning."""
    no_gpu_build = team.find_missing_gpu_build(request, matrix)
    if no_gpu_build is None:
        return make_plan(request, team.NO_HOST, matrix, origins=origins)
    origins = replace(origins, device="this TensorFlow cannot use the GPU on this platform")
    plan = make_plan(replace(request, device="cpu"), team.NO_HOST, matrix, origins=origins)
    return _add_warning(plan, f"{no_gpu_build}, so that platform gets the CPU.")


def _add_warning(plan: Plan, warning: str) -> Plan:
    return replace(plan, warnings=(*plan.warnings, warning))
