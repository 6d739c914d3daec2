"""The plan stage: a request, a host and the matrix give a plan, or a refusal that names one that works."""

from dataclasses import replace

from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.plan.assembly import assemble
from tfenv.plan.choice import Choice, choose
from tfenv.plan.machine import WSL, platform_name
from tfenv.plan.model import Plan
from tfenv.plan.suggestions import hint_for
from tfenv.plan.wishes import Obstacle, Step, read_wishes
from tfenv.request import Request


def make_plan(request: Request, host: Host, matrix: Matrix) -> Plan:
    wishes = read_wishes(request, host, matrix)
    try:
        return assemble(choose(wishes, matrix), wishes, matrix)
    except Obstacle as obstacle:
        hint = hint_for(obstacle, wishes, host, matrix)
        raise BadRequest(str(obstacle), context=obstacle.context, hint=hint) from None


def try_request(request: Request, host: Host, matrix: Matrix) -> Choice | Obstacle:
    """For those who ask about many requests and need no hint."""
    try:
        return choose(read_wishes(request, host, matrix), matrix)
    except Obstacle as obstacle:
        return obstacle


def runnable_releases(host: Host, matrix: Matrix) -> tuple[Version, ...]:
    """The series that `create` would build here: on the GPU where the machine has an NVIDIA card."""
    series = (release.series for release in matrix.releases)
    return tuple(one for one in series if isinstance(try_request(Request(str(one)), host, matrix), Choice))


def make_team_plans(request: Request, matrix: Matrix, default_platform: str) -> tuple[Plan, ...]:
    """One plan for each platform of a lock. This machine's hardware plays no part."""
    names = dict.fromkeys(platform_name(name) for name in request.platforms or (default_platform,))
    if "linux-64" in names:
        names.pop(WSL, None)
    device = "gpu" if request.device == "auto" else request.device
    requests = [replace(request, platforms=(name,), device=device) for name in names]
    strict = len(requests) == 1 and request.device == "gpu"
    host = Host("")
    if len(requests) > 1:
        requests = _sharing(requests, host, matrix)
    plans = []
    for own in requests:
        settled, warning = (own, "") if strict else _with_a_build(own, host, matrix)
        plan = make_plan(settled, host, matrix)
        plans.append(replace(plan, warnings=(*plan.warnings, warning)) if warning else plan)
    if len({plan.target.tensorflow for plan in plans}) > 1:
        each = ", ".join(f"{plan.target.tensorflow} on {plan.target.platform}" for plan in plans)
        warning = f"No one TensorFlow has a wheel for every platform: it is {each}."
        plans[0] = replace(plans[0], warnings=(*plans[0].warnings, warning))
    return tuple(plans)


def _with_a_build(request: Request, host: Host, matrix: Matrix) -> tuple[Request, str]:
    outcome = try_request(request, host, matrix)
    if isinstance(outcome, Obstacle) and outcome.step == Step.GPU_BUILD:
        return replace(request, device="cpu"), f"{outcome}, so that platform gets the CPU."
    return request, ""


def _sharing(requests: list[Request], host: Host, matrix: Matrix) -> list[Request]:
    """Narrow each platform's request to one patch, or else one series, and then to one Python."""

    def choices(candidates: list[Request]) -> list[Choice]:
        outcomes = [try_request(_with_a_build(one, host, matrix)[0], host, matrix) for one in candidates]
        return [o for o in outcomes if isinstance(o, Choice)] if all(map(_is_choice, outcomes)) else []

    own = choices(requests)
    if not own:
        return requests  # planning each will say why
    newest = min(choice.release.series for choice in own)
    allowed = set.intersection(*(set(_allowed(one, host, matrix)) for one in requests))
    patches = sorted((v for v in allowed if v.release[:2] <= newest.release), reverse=True)
    narrowings = ([replace(one, tensorflow=str(patch)) for one in requests] for patch in patches)
    if len({choice.wheels.version for choice in own}) > 1:
        requests = next((narrowed for narrowed in narrowings if choices(narrowed)), requests)
    own = choices(requests)
    shared = set.intersection(*(set(choice.fitted.pythons) for choice in own))
    if shared and len({choice.fitted.pythons[-1] for choice in own}) > 1:
        pairs = zip(requests, own, strict=True)
        return [replace(one, tensorflow=str(c.wheels.version), python=str(max(shared))) for one, c in pairs]
    return requests


def _is_choice(outcome: Choice | Obstacle) -> bool:
    return isinstance(outcome, Choice)


def _allowed(request: Request, host: Host, matrix: Matrix) -> list[Version]:
    from tfenv.plan.wishes import candidate_versions

    return candidate_versions(read_wishes(request, host, matrix), matrix)
