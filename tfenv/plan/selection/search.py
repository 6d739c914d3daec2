"""This module searches for the newest TensorFlow that meets a request and runs on the machine."""

from dataclasses import replace

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.matrix.records import Release, WheelSet
from tfenv.matrix.versions import series_of
from tfenv.plan.candidate import Candidate, StackOption
from tfenv.plan.hardware.checks import gpu_problems
from tfenv.plan.hardware.model import GPU_TOO_NEW, GpuBuild, HardwareProblem
from tfenv.plan.hardware.system import newest_version, system_problems
from tfenv.plan.inputs.checked_request import CheckedRequest, check_request
from tfenv.plan.packages.companions import match_packages
from tfenv.plan.rejection import PlanningStep, Rejection
from tfenv.plan.selection.patches import allowed_patches
from tfenv.plan.selection.stacks import list_stack_options
from tfenv.plan.selection.wheels import select_wheels
from tfenv.request import Device, Request


def select_candidate(checked: CheckedRequest, matrix: Matrix) -> Candidate:
    """Return the best candidate for the request, or raise Rejection."""
    patches = allowed_patches(checked, matrix)
    if checked.request.device != "auto":
        return _select_newest(patches, checked.request.device, checked, matrix)

    # With `auto`, the owner of an NVIDIA card gets the GPU or a refusal, and never the CPU by surprise.
    has_nvidia_card = checked.machine.has_nvidia_card or checked.request.driver is not None
    if has_nvidia_card and matrix.has_cuda_stack(checked.platform):
        return _select_newest(patches, "gpu", checked, matrix)

    why_not_gpu = ""
    if has_nvidia_card or _has_built_in_gpu(checked.platform, matrix):
        try:
            return _select_newest(patches, "gpu", checked, matrix)
        except Rejection as rejection:
            why_not_gpu = str(rejection)
    candidate = _select_newest(patches, "cpu", checked, matrix)
    return replace(candidate, why_not_gpu=why_not_gpu)


def try_select_candidate(request: Request, host: Host, matrix: Matrix) -> Candidate | Rejection:
    """Return the best candidate for the request, or the reason why there is none.

    This is much quicker than `make_plan` for a request that fails, because it looks for no hint.
    """
    try:
        return select_candidate(check_request(request, host, matrix), matrix)
    except Rejection as rejection:
        return rejection


def can_plan(request: Request, host: Host, matrix: Matrix) -> bool:
    """Tell whether `make_plan` would accept this request."""
    return isinstance(try_select_candidate(request, host, matrix), Candidate)


def _has_built_in_gpu(platform: str, matrix: Matrix) -> bool:
    """Tell whether the platform has a stack without CUDA. That is Metal, and every such Mac has a GPU."""
    return any(stack.cuda is None and platform in stack.platforms for stack in matrix.stacks)


def _select_newest(
    patches: list[Version], device: Device, checked: CheckedRequest, matrix: Matrix
) -> Candidate:
    """Return the candidate of the first patch that runs on the machine. The patches come newest first."""
    rejections: list[Rejection] = []
    unsupported: list[Candidate] = []  # those that fail only because of the machine
    for patch in patches:
        try:
            candidate = _select_for_patch(patch, device, checked, matrix)
            if candidate.fatal_problems:
                unsupported.append(candidate)
                raise _hardware_rejection(candidate.fatal_problems[0])
        except Rejection as rejection:
            rejection.tensorflow = patch
            rejections.append(rejection)
            continue
        why_not_newest = str(rejections[0]) if rejections else ""
        return replace(candidate, why_not_newest=why_not_newest)

    if unsupported and checked.request.allow_unsupported:
        return min(unsupported, key=lambda candidate: len(candidate.fatal_problems))
    furthest = max(rejections, key=lambda rejection: rejection.step)
    if len({series_of(patch) for patch in patches}) > 1:
        note = "tfenv also tried other releases. None of them fits."
        furthest.context = f"{furthest.context}\n{note}".strip()
    raise furthest


def _hardware_rejection(problem: HardwareProblem) -> Rejection:
    return Rejection(
        PlanningStep.HARDWARE, problem.message, problem.context, needed_driver=problem.needed_driver
    )


def _select_for_patch(patch: Version, device: Device, checked: CheckedRequest, matrix: Matrix) -> Candidate:
    """Return this patch's candidate with the stack that suits the machine best. A tie goes to the first."""
    release = matrix.release_of(patch)
    assert release is not None
    wheels = select_wheels(release, patch, device, checked.machine, matrix)
    options = list_stack_options(release, wheels, device, checked, matrix)
    candidates = [_build_candidate(release, wheels, option, checked, matrix) for option in options]

    preferred = candidates[0]
    best = min(candidates, key=_count_problems)
    for problem in preferred.problems:
        if _is_worth_another_stack(problem) and problem not in best.problems:
            return replace(best, why_not_preferred_stack=problem)
    return best


def _build_candidate(
    release: Release, wheels: WheelSet, option: StackOption, checked: CheckedRequest, matrix: Matrix
) -> Candidate:
    """Combine a wheel with one stack, and check the two against the machine."""
    stack = option.stack
    min_os = wheels.platforms[checked.platform].min_os
    if stack:
        min_os = newest_version(min_os, stack.min_os)

    problems = list(option.framework_problems)
    problems += system_problems(f"TensorFlow {wheels.version}", min_os, checked.machine, matrix)
    if stack and stack.cuda and stack.cudnn:
        code = matrix.gpu_code(wheels.version, checked.platform)
        build = GpuBuild(release, code, cuda=stack.cuda, cudnn=stack.cudnn, ptxas=stack.ptxas)
        problems += gpu_problems(build, checked.machine, matrix)

    return Candidate(
        release=release,
        wheels=wheels,
        option=option,
        packages=match_packages(checked, wheels, option.pythons, matrix),
        min_os=min_os,
        problems=tuple(problems),
    )


def _count_problems(candidate: Candidate) -> tuple[int, int]:
    """Return a sort key: the number of fatal problems, and then of all that are worth another stack."""
    serious = [problem for problem in candidate.problems if _is_worth_another_stack(problem)]
    return len(candidate.fatal_problems), len(serious)


def _is_worth_another_stack(problem: HardwareProblem) -> bool:
    """Tell whether avoiding this problem justifies leaving the stack that TensorFlow was tested with."""
    return problem.fatal or problem.id == GPU_TOO_NEW
