"""This module plans again for a TensorFlow and a Python that are already chosen."""

from collections.abc import Mapping
from dataclasses import replace

from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.plan.advice.other_releases import series_nearest_first
from tfenv.plan.candidate import Candidate
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_plan
from tfenv.plan.selection.search import can_plan, try_select_candidate
from tfenv.request import Request
from tfenv.target import Target
from tfenv.util.spellings import standard_python


def pin_request_to_target(request: Request, target: Target) -> Request:
    """Return the request, narrowed to this target's release, Python, device, back end and platform."""
    # A target holds only Python's series, so keep a request for one patch of that series.
    asks_for_python_patch = standard_python(request.python or "").startswith(f"{target.python}.")
    python = request.python if asks_for_python_patch else str(target.python)
    # A request's only platform may be WSL2, which a target records as Linux.
    platforms = request.platforms if len(request.platforms) == 1 else (target.platform,)
    return replace(
        request,
        tensorflow=f"=={target.tensorflow}",
        python=python,
        device=target.device,
        backend=target.backend,
        platforms=platforms,
    )


def replan_for_frameworks(plan: Plan, frameworks: Mapping[str, str]) -> Plan:
    """Return the plan with a stack that PyTorch or JAX can share.

    `frameworks` maps the name of each framework that the user's packages need to the version that the
    resolver found for it. The new plan suits that version or an older one, if it can.
    """
    if plan.inputs is None:
        return plan
    request, host, matrix = plan.inputs.request, plan.inputs.host, plan.inputs.matrix
    pinned_request = pin_request_to_target(request, plan.target)

    # A version that only an earlier lock kept may be too old for this TensorFlow, so try any version second.
    capped_lines = [f"{name}<={version}" for name, version in frameworks.items()]
    uncapped_lines = list(frameworks)
    for framework_lines in (capped_lines, uncapped_lines):
        extended_request = replace(pinned_request, packages=(*request.packages, *framework_lines))
        result = try_select_candidate(extended_request, host, matrix)
        if isinstance(result, Candidate):
            extended_plan = make_plan(extended_request, host, matrix, portable=plan.inputs.portable)
            return _merge_plans(plan, extended_plan)
        rejection = result

    unpinned_request = replace(request, packages=(*request.packages, *uncapped_lines))
    series = _nearest_working_series(unpinned_request, plan.target.tensorflow, host, matrix)
    opening = f"Use `--tf {series}`, or" if series else "Use"
    raise BadRequest(
        f"Your packages need {' and '.join(frameworks)}. {rejection}",
        context=rejection.context,
        hint=f"{opening} `--device cpu`, or put those packages in a separate environment.",
    )


def _nearest_working_series(request: Request, near: Version, host: Host, matrix: Matrix) -> Version | None:
    """Return the series of TensorFlow nearest to this version with which the request can be planned."""
    for series in series_nearest_first(near, matrix):
        if can_plan(replace(request, tensorflow=str(series)), host, matrix):
            return series
    return None


def _merge_plans(original: Plan, with_frameworks: Plan) -> Plan:
    """Return the new plan with the original's packages, because the user did not list the frameworks."""
    new_target = with_frameworks.target
    target = replace(original.target, cuda=new_target.cuda, cudnn=new_target.cudnn)
    if new_target.min_os and target.min_os:
        target = replace(target, min_os=max(new_target.min_os, target.min_os))
    return replace(with_frameworks, target=target, packages=original.packages, inputs=original.inputs)
