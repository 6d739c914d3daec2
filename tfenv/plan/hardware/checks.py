"""This module runs the hardware checks for a GPU build, for a lock's target, or for PyTorch or JAX."""

from dataclasses import replace

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.host.visible import with_visible_gpus
from tfenv.matrix import Matrix
from tfenv.matrix.frameworks import FrameworkBuild
from tfenv.matrix.kernels import KernelSet
from tfenv.matrix.versions import comma_separated
from tfenv.plan.hardware.cards import card_problems, nccl_problems
from tfenv.plan.hardware.driver import driver_problems
from tfenv.plan.hardware.model import GPU_TOO_NEW, GpuBuild, HardwareProblem, describe_card
from tfenv.plan.hardware.system import system_problems
from tfenv.plan.inputs.machine import fill_in_capabilities
from tfenv.target import Target


def gpu_problems(build: GpuBuild, host: Host, matrix: Matrix) -> list[HardwareProblem]:
    """Check a build against the driver and every card of `host`, whether visible or not."""
    problems = []
    for gpu in host.gpus:
        problems += card_problems(build, gpu, matrix)
    problems += driver_problems(build, host, matrix)
    problems += nccl_problems(build, host.gpus)
    problems = list(dict.fromkeys(problems))  # two cards of one model have the same problems

    # The advice about unofficial builds is given once, with the first card that needs it.
    for position, problem in enumerate(problems):
        if problem.id == GPU_TOO_NEW and problem.fatal:
            advice = other_builds_advice(build.release.series, host, matrix)
            problems[position] = replace(problem, context="\n".join((problem.context, *advice)))
            break
    return problems


def target_problems(target: Target, host: Host, matrix: Matrix) -> list[HardwareProblem]:
    """Check a lock's or an environment's target against this machine's system, driver and visible cards."""
    subject = f"This TensorFlow {target.tensorflow} environment"
    problems = system_problems(subject, target.min_os, host, matrix)
    release = matrix.release_of(target.tensorflow)
    if release and target.cuda and target.cudnn:
        code = matrix.gpu_code(target.tensorflow, target.platform)
        build = GpuBuild(release, code, cuda=target.cuda, cudnn=target.cudnn)
        machine = with_visible_gpus(fill_in_capabilities(host, matrix))
        problems += gpu_problems(build, machine, matrix)
    return problems


def framework_problems(build: FrameworkBuild, host: Host) -> list[HardwareProblem]:
    """Check a build of PyTorch or JAX against this machine's glibc and cards."""
    problems = []
    if host.glibc and host.glibc < build.glibc:
        message = f"{build} needs Linux with glibc {build.glibc} or newer, but this system has {host.glibc}"
        problems.append(HardwareProblem("os-too-old", message))
    if not build.cards:
        return problems  # nothing is known of its kernels

    kernels = KernelSet(build.cards)
    for gpu in host.gpus:
        if gpu.capability and not kernels.has_machine_code_for(gpu.capability):
            problem = HardwareProblem(
                "framework-no-kernels",
                f"{build} has no GPU code for {describe_card(gpu)}",
                f"It has GPU code for compute capability {comma_separated(build.cards)}.",
                # A build with its own CUDA inside leaves TensorFlow's stack alone, and can use the CPU.
                fatal=bool(build.nvidia),
            )
            problems.append(problem)
    return problems


def other_builds_advice(version: Version, host: Host, matrix: Matrix) -> list[str]:
    """Name the builds that people use where no official wheel of this release can use their cards."""
    capabilities = [gpu.capability for gpu in host.gpus if gpu.capability]
    return [
        other_build.advice
        for other_build in matrix.other_builds
        if other_build.applies_to(version, host.platform, capabilities)
    ]
