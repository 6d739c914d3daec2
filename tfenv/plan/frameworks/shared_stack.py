"""This module turns TensorFlow's stack options into ones that the requested frameworks can share."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.matrix.frameworks import FRAMEWORK_PLATFORM, FrameworkBuild, load_frameworks
from tfenv.matrix.records import CudaStack, Release
from tfenv.plan.candidate import StackOption
from tfenv.plan.frameworks.compatibility import CompatibleBuild, find_compatible_builds, find_install_conflict
from tfenv.plan.frameworks.pins import count_pins_out_of_range, describe_nccl_downgrade, repin_stack
from tfenv.plan.frameworks.requests import FrameworkRequest, find_framework_requests
from tfenv.plan.hardware.checks import framework_problems
from tfenv.plan.inputs.checked_request import CheckedRequest
from tfenv.plan.rejection import PlanningStep, Rejection
from tfenv.platforms import system_of
from tfenv.progress import format_size


def adapt_to_frameworks(
    options: list[StackOption], release: Release, patch: Version, checked: CheckedRequest, matrix: Matrix
) -> list[StackOption]:
    """Return the options that suit the requested frameworks, newest builds first, or raise Rejection."""
    preferred = options[0]
    requests = find_framework_requests(checked, python=preferred.pythons[-1])
    for request in requests:
        _check_cuda_extras_exist(request, checked.platform)

    # On other platforms PyTorch brings no CUDA. A build newer than the matrix is left to the lock stage.
    requests = [request for request in requests if request.builds]
    if checked.platform != FRAMEWORK_PLATFORM or not requests:
        return options
    if preferred.stack is not None:
        return _adapt_gpu_options(options, requests, release, patch, checked.machine, matrix)

    cpu_option = preferred
    for request in requests:
        cpu_option = _adapt_cpu_option(cpu_option, request, patch)
    return [cpu_option]


def _check_cuda_extras_exist(request: FrameworkRequest, platform: str) -> None:
    """Reject a request such as `jax[cuda12]` if no build on this platform has that extra."""
    is_linux = system_of(platform) == "linux"
    if not request.cuda_extras or (is_linux and request.builds):
        return
    if is_linux:
        oldest = load_frameworks().builds_of(request.name)[-1]
        context = f"The oldest version for CUDA is {oldest}. For the newest, ask for `{request.name}[cuda]`."
    else:
        line = f'{request.name}[{min(request.cuda_extras)}]; sys_platform == "linux"'
        context = f"Plain `{request.name}` runs on the CPU. If your team also uses Linux, write `{line}`."
    message = f"{request.line} is not available for {platform}"
    raise Rejection(PlanningStep.PACKAGES, message, context, package=request.line)


def _adapt_gpu_options(
    options: list[StackOption],
    requests: list[FrameworkRequest],
    release: Release,
    patch: Version,
    machine: Host,
    matrix: Matrix,
) -> list[StackOption]:
    """Try every combination of the frameworks' compatible builds with every stack that it could share."""
    preferred = options[0]
    wheel_stacks = [stack for stack in matrix.stacks_for(patch, machine.platform) if not stack.conda]
    wheel_options = [replace(preferred, stack=stack) for stack in wheel_stacks]
    builds_by_framework = [
        find_compatible_builds(request, release, patch, preferred.pythons, has_wheel_stack=bool(wheel_stacks))
        for request in requests
    ]

    distinct_options: dict[object, StackOption] = {}
    for combination in product(*builds_by_framework):
        builds = [compatible.build for compatible in combination]
        needs_nvidia_wheels = any(build.nvidia for build in builds)
        base_options = wheel_options if needs_nvidia_wheels else options
        for base in _sort_by_fewest_changes(base_options, builds):
            option = _share_stack(base, combination, machine)
            if option is None:
                continue
            # An older build is worth keeping only if it could suit a machine that the newer does not.
            stack = _gpu_stack(option)
            demands_on_machine = (stack.pip, stack.min_os, len(option.framework_problems))
            distinct_options.setdefault(demands_on_machine, option)

    if not distinct_options:
        lines = " and ".join(request.line for request in requests)
        message = f"No versions of {lines} can share one CUDA with TensorFlow {release.series}"
        raise Rejection(PlanningStep.PACKAGES, message, package=requests[-1].line)
    return list(distinct_options.values())


def _sort_by_fewest_changes(options: list[StackOption], builds: list[FrameworkBuild]) -> list[StackOption]:
    """Put first the stacks that need the fewest changes, because a stack is safest as the recipes give it."""
    return sorted(options, key=lambda option: count_pins_out_of_range(_gpu_stack(option), builds))


def _share_stack(
    base: StackOption, combination: Sequence[CompatibleBuild], machine: Host
) -> StackOption | None:
    """Return the option with its stack changed to suit these builds, or None if they rule each other out."""
    builds = [compatible.build for compatible in combination]
    pythons = base.pythons
    for build in builds:
        pythons = _keep_pythons_of(build, pythons)
    stack = repin_stack(_gpu_stack(base), builds)
    if stack is None or not pythons:
        return None

    reasons = [compatible.reason for compatible in combination]
    reasons += describe_nccl_downgrade(_gpu_stack(base), stack)
    problems = []
    for build in builds:
        problems += framework_problems(build, machine)
    return StackOption(
        backend=base.backend,
        stack=stack,
        pythons=pythons,
        framework_builds=tuple(builds),
        framework_caps=tuple(compatible.cap for compatible in combination),
        framework_reasons=tuple(reasons),
        framework_problems=tuple(problems),
    )


def _adapt_cpu_option(option: StackOption, request: FrameworkRequest, patch: Version) -> StackOption:
    """Keep JAX to a build that has the requested extra, and say how much CUDA the framework brings.

    TensorFlow will use the CPU, so there is no stack to share.
    """
    builds = [build for build in request.builds if not find_install_conflict(build, patch, option.pythons)]
    if request.cuda_extras:
        if not builds:
            conflict = find_install_conflict(request.builds[0], patch, option.pythons)
            message = f"No version of {request.line} fits TensorFlow {patch}"
            raise Rejection(PlanningStep.PACKAGES, message, f"{conflict}.", package=request.line)
        newest, oldest = builds[0], builds[-1]
        option = replace(
            option,
            pythons=_keep_pythons_of(newest, option.pythons),
            framework_caps=(*option.framework_caps, f"{request.name}>={oldest.version}"),
        )

    python = option.pythons[-1]
    installable = [build for build in builds if python in build.pythons]
    if not installable or not installable[0].cuda_bytes:
        return option
    build = installable[0]
    size = format_size(build.cuda_bytes)
    reason = f"{build} downloads about {size} of CUDA {build.cuda}, although TensorFlow will use the CPU."
    return replace(option, framework_reasons=(*option.framework_reasons, reason))


def _keep_pythons_of(build: FrameworkBuild, pythons: Sequence[Version]) -> tuple[Version, ...]:
    return tuple(python for python in pythons if python in build.pythons)


def _gpu_stack(option: StackOption) -> CudaStack:
    """Return the stack of an option that is known to be for the GPU."""
    assert option.stack is not None
    return option.stack
