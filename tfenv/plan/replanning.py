"""Plans again for a TensorFlow and a Python that are already settled."""

from collections.abc import Mapping
from dataclasses import replace

from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.matrix.records import series_of
from tfenv.matrix.versions import nearest_first
from tfenv.plan.choice import Choice, try_request
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_plan
from tfenv.request import Request
from tfenv.target import Target


def held_to(request: Request, target: Target) -> Request:
    """Return the request, narrowed to this target's release, Python, device, back end and platform."""
    is_a_patch = (request.python or "").lstrip("=").startswith(f"{target.python}.")
    return replace(
        request,
        tensorflow=f"=={target.tensorflow}",
        python=request.python if is_a_patch else str(target.python),
        device=target.device,
        backend=target.backend,
        platforms=request.platforms if len(request.platforms) == 1 else (target.platform,),
    )


def replan_with(plan: Plan, frameworks: Mapping[str, str]) -> Plan:
    """Return the plan with a stack that these frameworks can share, at the given versions or older ones."""
    if plan.inputs is None:
        return plan
    request, host, matrix = plan.inputs.request, plan.inputs.host, plan.inputs.matrix
    held = held_to(request, plan.target)
    # A version that only an earlier lock held on to may be too old for this TensorFlow, so try again without.
    for lines in ([f"{name}<={version}" for name, version in frameworks.items()], list(frameworks)):
        wider = replace(held, packages=(*request.packages, *lines))
        outcome = try_request(wider, host, matrix)
        if isinstance(outcome, Choice):
            return _with_stack_of(make_plan(wider, host, matrix), plan)
        obstacle = outcome
    free = replace(request, packages=wider.packages)
    series = _nearest_working_series(free, plan.target.tensorflow, host, matrix)
    other_release = f"Use `--tf {series}`, or" if series else "Use"
    raise BadRequest(
        f"Your packages need {' and '.join(frameworks)}. {obstacle}",
        context=obstacle.context,
        hint=f"{other_release} `--device cpu`, or keep those packages in an environment of their own.",
    )


def _nearest_working_series(request: Request, near: Version, host: Host, matrix: Matrix) -> Version | None:
    """Return the series of TensorFlow nearest to this version with which the request can be planned."""
    for series in nearest_first(map(series_of, matrix.versions), series_of(near)):
        if isinstance(try_request(replace(request, tensorflow=str(series)), host, matrix), Choice):
            return series
    return None


def _with_stack_of(new: Plan, plan: Plan) -> Plan:
    """Keep the user's own packages, which the framework lines must not join."""
    target = replace(plan.target, cuda=new.target.cuda, cudnn=new.target.cudnn)
    if new.target.min_os and target.min_os:
        target = replace(target, min_os=max(new.target.min_os, target.min_os))
    return replace(new, target=target, packages=plan.packages, inputs=plan.inputs)
