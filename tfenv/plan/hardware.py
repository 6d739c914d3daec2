"""Whether a release and a CUDA stack can run on a machine's cards, driver, processor and system."""

from dataclasses import replace

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.host.visible import with_visible_gpus
from tfenv.matrix import Matrix
from tfenv.plan.card_checks import card_problems, nccl_problems
from tfenv.plan.driver_checks import driver_problems
from tfenv.plan.machine import with_capabilities
from tfenv.plan.problems import GpuBuild, Problem
from tfenv.platforms import system_of
from tfenv.target import Target


def target_problems(target: Target, host: Host, matrix: Matrix) -> list[Problem]:
    """Return what stands between an environment and this machine's system, driver and visible cards."""
    problems = system_problems(
        f"This TensorFlow {target.tensorflow} environment", target.min_os, host, matrix
    )
    release = matrix.release_of(target.tensorflow)
    if release and target.cuda and target.cudnn:
        code = matrix.gpu_code(target.tensorflow, target.platform)
        machine = with_visible_gpus(with_capabilities(host, matrix))
        problems += gpu_problems(GpuBuild(release, code, target.cuda, target.cudnn), machine, matrix)
    return problems


def driver_warnings(host: Host) -> tuple[str, ...]:
    if host.driver_problem is None:
        return ()
    return (
        f"THE NVIDIA DRIVER IS NOT WORKING: {host.driver_problem.evidence.rstrip('.')}. Nothing can train on "
        "the GPU until it does, and tfenv never changes a driver. `tfenv doctor` says what to do.",
    )


def system_problems(subject: str, min_os: Version | None, host: Host, matrix: Matrix) -> list[Problem]:
    problems = []
    if host.musl:
        problems.append(
            Problem(
                "musl",
                "TensorFlow's wheels need glibc, and this system has musl",
                "No release has a wheel for it. Use a system or container such as Debian or Ubuntu.",
            )
        )
    if host.avx is False and host.platform.endswith("-64"):
        problems.append(
            Problem(
                "no-avx",
                "TensorFlow's wheels need a processor with AVX, and this one has none",
                "The import would stop with 'Illegal instruction', in every release. In a virtual machine, "
                "pass the host's processor through; on Apple silicon, use an arm64 Python; otherwise build "
                "TensorFlow from source.",
            )
        )
    system = matrix.system(host.platform)
    needed = max(filter(None, (min_os, system.oldest_os if system else None)), default=None)
    found = os_version(host)
    if needed and found and found < needed:
        name = os_name(host.platform)
        problems.append(Problem("os-too-old", f"{subject} needs {name} {needed}, and the system has {found}"))
    return problems


def os_version(host: Host) -> Version | None:
    return host.macos if system_of(host.platform) == "osx" else host.glibc


def os_name(platform: str) -> str:
    return "macOS" if system_of(platform) == "osx" else "glibc"


def gpu_problems(build: GpuBuild, host: Host, matrix: Matrix) -> list[Problem]:
    """Check a build against the driver and every card of `host`, whether visible or not."""
    problems = [problem for gpu in host.gpus for problem in card_problems(build, gpu, matrix)]
    problems += driver_problems(build, host, matrix)
    problems += nccl_problems(build, host.gpus)
    problems = list(dict.fromkeys(problems))
    for position, problem in enumerate(problems):
        if problem.id == "gpu-too-new" and problem.fatal:
            advice = other_builds_advice(build.release.series, host, matrix)
            problems[position] = replace(problem, context="\n".join((problem.context, *advice)))
            break
    return problems


def other_builds_advice(version: Version, host: Host, matrix: Matrix) -> list[str]:
    """Name the builds that people use where no official wheel of this release can use their cards."""
    cards = [gpu.capability for gpu in host.gpus if gpu.capability]
    return [row.advice for row in matrix.other_builds if row.applies_to(version, host.platform, cards)]
