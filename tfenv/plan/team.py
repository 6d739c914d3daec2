"""This module keeps the platforms of one lock on the same TensorFlow and Python, where their wheels allow."""

from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.matrix.versions import series_of
from tfenv.plan.candidate import Candidate
from tfenv.plan.inputs.checked_request import check_request
from tfenv.plan.model import Origins, Plan
from tfenv.plan.rejection import PlanningStep, Rejection
from tfenv.plan.selection.patches import allowed_patches
from tfenv.plan.selection.search import try_select_candidate
from tfenv.platforms import WSL, WSL_PLATFORM, parse_platform
from tfenv.request import Request
from tfenv.util.spellings import LATEST, standard_request

# The planner uses a host's facts only for the host's own platform, and this host has none.
NO_HOST = Host(platform="")


def split_by_platform(request: Request, default_platform: str) -> list[Request]:
    """Return a copy of the request for each of its platforms. In a lock, `auto` means the GPU."""
    request = standard_request(request)
    spellings = request.platforms or (default_platform,)
    platforms = list(dict.fromkeys(parse_platform(spelling) for spelling in spellings))
    if WSL in platforms and WSL_PLATFORM in platforms:
        platforms.remove(WSL)  # the two install the same packages
    device = "gpu" if request.device == "auto" else request.device
    return [replace(request, platforms=(platform,), device=device) for platform in platforms]


def find_missing_gpu_build(request: Request, matrix: Matrix) -> Rejection | None:
    """Return the request's rejection, if the reason for it is that its platform has no GPU build."""
    result = try_select_candidate(request, NO_HOST, matrix)
    if isinstance(result, Rejection) and result.step == PlanningStep.GPU_BUILD:
        return result
    return None


def align_versions(requests: list[Request], matrix: Matrix) -> list[Request]:
    """Narrow the platforms' requests to one TensorFlow and one Python, as far as that is possible."""
    candidates = _select_for_all(requests, matrix)
    if not candidates:
        return requests  # planning each platform will say what is wrong
    if len({candidate.tensorflow for candidate in candidates}) > 1:
        requests = _align_tensorflow(requests, candidates, matrix)
        candidates = _select_for_all(requests, matrix)
    if len({candidate.python for candidate in candidates}) > 1:
        requests = _align_python(requests, candidates)
    return requests


def explain_alignment(
    asked: list[Request], aligned: list[Request], origins: Origins, matrix: Matrix
) -> Origins:
    """Return the origins with the true reason for each version that `align_versions` chose."""
    before, after = asked[0], aligned[0]
    if after.python != before.python:
        origins = replace(origins, python="the newest that this TensorFlow supports on every platform")
    if after.tensorflow != before.tensorflow:
        reason = "the newest release that fits every platform"
        if before.tensorflow not in (None, LATEST):
            reason = f"the newest release that matches {before.tensorflow} and fits every platform"
        obstacle = _find_obstacle_to_newer(asked, Version(after.tensorflow or ""), matrix)
        if len({request.tensorflow for request in aligned}) > 1:
            reason = "the newest release that fits this platform"
        elif obstacle:
            reason += f". {obstacle}"
        origins = replace(origins, tensorflow=reason)
    return origins


def compare_plans(plans: Sequence[Plan], newer_plans: Sequence[Plan]) -> str | None:
    """Name the newer plans' TensorFlow and the GPUs that they lose, or return None if it is not newer."""
    versions = sorted({plan.target.tensorflow for plan in newer_plans}, reverse=True)
    if series_of(versions[0]) <= max(series_of(plan.target.tensorflow) for plan in plans):
        return None
    text = f"TensorFlow {versions[0]}"
    for plan in newer_plans:
        if plan.target.tensorflow != versions[0]:
            text += f" ({plan.target.tensorflow} on {plan.target.platform})"
    pairs = zip((plan.target for plan in plans), (plan.target for plan in newer_plans), strict=True)
    lose_gpu = [new.platform for old, new in pairs if old.device == "gpu" and new.device == "cpu"]
    if lose_gpu:
        text += f", but no GPU on {' or '.join(lose_gpu)}"
    return text


def _find_obstacle_to_newer(requests: list[Request], chosen: Version, matrix: Matrix) -> Rejection | None:
    """Return why a platform cannot have the next series, or failing that the next patch, that is allowed."""
    patches: set[Version] = set()
    for request in requests:
        patches.update(allowed_patches(check_request(request, NO_HOST, matrix), matrix))
    newer = sorted(patch for patch in patches if patch > chosen)
    in_newer_series = [patch for patch in newer if series_of(patch) != series_of(chosen)]
    for patch in in_newer_series or newer:
        for request in requests:
            if find_missing_gpu_build(request, matrix):
                request = replace(request, device="cpu")
            result = try_select_candidate(replace(request, tensorflow=str(patch)), NO_HOST, matrix)
            if isinstance(result, Rejection):
                return result
    return None


def _align_tensorflow(requests: list[Request], candidates: list[Candidate], matrix: Matrix) -> list[Request]:
    """Pin the newest patch that serves every platform and takes no platform's GPU away, if there is one."""
    patch_sets = []
    for request in requests:
        checked = check_request(request, NO_HOST, matrix)
        patch_sets.append(set(allowed_patches(checked, matrix)))

    for patch in sorted(set.intersection(*patch_sets), reverse=True):
        pinned_requests = [replace(request, tensorflow=str(patch)) for request in requests]
        pinned_candidates = _select_for_all(pinned_requests, matrix)
        if pinned_candidates and not _loses_a_gpu(candidates, pinned_candidates):
            return pinned_requests
    return requests


def _loses_a_gpu(before: list[Candidate], after: list[Candidate]) -> bool:
    return any(old.stack and not new.stack for old, new in zip(before, after, strict=True))


def _align_python(requests: list[Request], candidates: list[Candidate]) -> list[Request]:
    """Pin the newest Python that every platform's candidate works with, if there is one."""
    python_sets = [set(candidate.packages.pythons) for candidate in candidates]
    shared_pythons = set.intersection(*python_sets)
    if not shared_pythons:
        return requests
    python = str(max(shared_pythons))
    return [
        replace(request, tensorflow=str(candidate.tensorflow), python=python)
        for request, candidate in zip(requests, candidates, strict=True)
    ]


def _select_for_all(requests: list[Request], matrix: Matrix) -> list[Candidate]:
    """Return each request's candidate, or an empty list if any request has none."""
    candidates = []
    for request in requests:
        if find_missing_gpu_build(request, matrix):
            request = replace(request, device="cpu")
        result = try_select_candidate(request, NO_HOST, matrix)
        if isinstance(result, Rejection):
            return []
        candidates.append(result)
    return candidates
