"""Keeps the platforms of one lock on the same TensorFlow and Python, as far as their wheels allow."""

from dataclasses import replace

from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.plan.choice import Choice, try_request
from tfenv.plan.wishes import Obstacle, Step, candidate_versions, read_wishes
from tfenv.request import Request

NO_HOST = Host("")  # its platform is none of the requests', so none of its facts apply


def with_a_build(request: Request, matrix: Matrix) -> tuple[Request, str]:
    """A platform with no GPU build gets the CPU, and a warning."""
    outcome = try_request(request, NO_HOST, matrix)
    if isinstance(outcome, Obstacle) and outcome.step == Step.GPU_BUILD:
        return replace(request, device="cpu"), f"{outcome}, so that platform gets the CPU."
    return request, ""


def sharing(requests: list[Request], matrix: Matrix) -> list[Request]:
    """Narrows requests that differ only in their platform."""
    own = _choices(requests, matrix)
    if not own:
        return requests  # planning each will say why
    if len({choice.wheels.version for choice in own}) > 1:
        requests = _one_release(requests, own, matrix)
        own = _choices(requests, matrix)
    shared = set.intersection(*(set(choice.fitted.pythons) for choice in own))
    if shared and len({choice.fitted.pythons[-1] for choice in own}) > 1:
        return [
            replace(request, tensorflow=str(choice.wheels.version), python=str(max(shared)))
            for request, choice in zip(requests, own, strict=True)
        ]
    return requests


def _one_release(requests: list[Request], own: list[Choice], matrix: Matrix) -> list[Request]:
    """The newest patch that serves every platform, and takes no platform's GPU away."""
    allowed = (set(candidate_versions(read_wishes(one, NO_HOST, matrix), matrix)) for one in requests)
    with_gpu = [choice.stack is not None for choice in own]
    for patch in sorted(set.intersection(*allowed), reverse=True):
        narrowed = [replace(request, tensorflow=str(patch)) for request in requests]
        choices = _choices(narrowed, matrix)
        if choices and all(choice.stack or not had for choice, had in zip(choices, with_gpu, strict=True)):
            return narrowed
    return requests


def _choices(requests: list[Request], matrix: Matrix) -> list[Choice]:
    """Nothing unless every request works."""
    outcomes = [try_request(with_a_build(request, matrix)[0], NO_HOST, matrix) for request in requests]
    choices = [outcome for outcome in outcomes if isinstance(outcome, Choice)]
    return choices if len(choices) == len(requests) else []
