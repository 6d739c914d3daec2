"""This module locks again from a lock's own record.

The lock's TensorFlow and Python stay. So does its CUDA stack, unless PyTorch or JAX needs another.
"""

from dataclasses import replace
from pathlib import Path

from packaging.specifiers import SpecifierSet

from tfenv.host.model import Host
from tfenv.lock.model import Lock, PlatformLock
from tfenv.matrix import Matrix
from tfenv.matrix.cuda_packages import cuda_generation
from tfenv.matrix.new_releases import matrix_for
from tfenv.matrix.records import CudaStack
from tfenv.plan.hardware.checks import target_problems
from tfenv.plan.inputs.machine import resolve_machine
from tfenv.plan.model import Plan, PlanInputs
from tfenv.plan.planner import make_plan
from tfenv.plan.replanning import pin_request_to_target
from tfenv.platforms import system_of
from tfenv.progress import Progress
from tfenv.request import Request
from tfenv.target import Target


def lock_again(lock: Lock, progress: Progress, *, project_dir: Path | None = None) -> Lock:
    """Solve each platform of a lock again with today's caps. Every pin that still fits stays."""
    from tfenv.lock.solve import solve  # slow to import, and `create --lock` loads this module

    plans = [plan_for_locked_target(platform_lock, lock.request) for platform_lock in lock.platforms]
    return solve(lock.request, plans, progress, previous=lock, project_dir=project_dir)


def plan_for_locked_target(platform_lock: PlatformLock, request: Request, host: Host | None = None) -> Plan:
    """Plan a request for the target of an existing lock. If the CUDA stack moves, it must suit the host."""
    target = platform_lock.target
    host = host or Host(target.platform)
    request = pin_request_to_os(pin_request_to_target(request, target), target)
    matrix = matrix_for(request)
    if target.cuda:
        return _plan_with_cuda(platform_lock, request, host, matrix)
    plan = make_plan(replace(request, allow_unsupported=True), host, matrix)
    return replace(plan, target=target)


def pin_request_to_os(request: Request, target: Target) -> Request:
    """Return the request with the glibc or macOS that the target's packages were chosen for."""
    if system_of(target.platform) == "linux" and target.min_os:
        return replace(request, glibc=str(target.min_os))
    if system_of(target.platform) == "osx" and target.min_os:
        return replace(request, macos=str(target.min_os))
    return request


def _plan_with_cuda(platform_lock: PlatformLock, request: Request, host: Host, matrix: Matrix) -> Plan:
    target = platform_lock.target
    lenient_request = replace(request, allow_unsupported=True)
    problems = target_problems(target, resolve_machine(request, host, matrix), matrix)
    if any(problem.fatal for problem in problems):
        # A stack that never suited this machine, as on a cluster's login node, need not suit it afterwards.
        request = lenient_request

    locked_stack = _find_locked_stack(platform_lock, matrix)
    other_stacks = _stacks_to_move_to(locked_stack, target, matrix)
    with_other_stacks = replace(matrix, stacks=(locked_stack, *other_stacks))
    if make_plan(lenient_request, host, with_other_stacks).frameworks:
        plan = make_plan(request, host, with_other_stacks)
        return replace(plan, target=replace(target, cuda=plan.target.cuda, cudnn=plan.target.cudnn))

    plan = make_plan(lenient_request, host, replace(matrix, stacks=(locked_stack,)))
    # The solver may yet find a framework behind another package. It then plans again from these inputs.
    return replace(plan, target=target, inputs=PlanInputs(request, host, with_other_stacks))


def _stacks_to_move_to(locked_stack: CudaStack, target: Target, matrix: Matrix) -> list[CudaStack]:
    """Return the stacks that a framework may bring: those made of wheels, with a ptxas that is no older."""
    stacks = []
    for stack in matrix.stacks_for(target.tensorflow, target.platform):
        # The lock's ptxas may have been chosen for a card that the lock does not name.
        has_older_ptxas = stack.ptxas and locked_stack.ptxas and stack.ptxas < locked_stack.ptxas
        if not stack.conda and not has_older_ptxas:
            stacks.append(stack)
    return stacks


def _find_locked_stack(platform_lock: PlatformLock, matrix: Matrix) -> CudaStack:
    """Return the recipe that a lock's CUDA came from, or else a stack made of the lock's own versions."""
    target = platform_lock.target
    is_from_conda = any(package.name == "cudnn" for package in platform_lock.conda_packages)
    for stack in matrix.stacks_for(target.tensorflow, target.platform):
        has_same_versions = stack.cuda == target.cuda and stack.cudnn == target.cudnn
        if has_same_versions and bool(stack.conda) == is_from_conda:
            return replace(stack, backend=None)
    return _stack_from_packages(platform_lock, is_from_conda=is_from_conda)


def _stack_from_packages(platform_lock: PlatformLock, *, is_from_conda: bool) -> CudaStack:
    target = platform_lock.target
    assert target.cuda is not None
    conda_packages = platform_lock.conda_packages if is_from_conda else ()
    wheels = []
    for package in platform_lock.python_packages:
        if package.name.startswith("nvidia-") and cuda_generation(package.name) == target.cuda.major:
            wheels.append(package)
    return CudaStack(
        name="locked",
        tensorflow=SpecifierSet(f"=={target.tensorflow}"),
        backend=None,
        platforms=(target.platform,),
        cuda=target.cuda,
        cudnn=target.cudnn,
        conda=tuple(f"{package.name}=={package.version}" for package in conda_packages),
        pip=tuple(f"{package.name}=={package.version}" for package in wheels),
        compiler="",
        compiler_cuda=None,
        python=SpecifierSet(),
        min_os=None,
        reason="what the lock holds",
        warning="",
    )
