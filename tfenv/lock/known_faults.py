"""This module finds what today's data knows to be wrong with a lock that an earlier tfenv wrote.

Such a lock still installs. tfenv only warns, and `tfenv.lock.update_advice` says how to update it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from tfenv.host.model import Host
from tfenv.lock.cuda_contents import group_by_cuda_generation, lacks_jaxlib
from tfenv.lock.model import Lock, PlatformLock, versions_by_name
from tfenv.matrix import Matrix, load_matrix
from tfenv.plan.hardware.checks import target_problems
from tfenv.plan.inputs.machine import resolve_machine
from tfenv.request import Request
from tfenv.target import Target
from tfenv.util.requirement_lines import parse_requirement_name

_MOST_NAMES_SHOWN = 2


def known_faults(platform_lock: PlatformLock, request: Request) -> list[str]:
    """Return a sentence or two for each fault in one platform's part of a lock."""
    matrix = load_matrix()
    target = platform_lock.target
    # With the pip back end, the conda packages lie beside the base Python, and a wheel always wins over them.
    packages = platform_lock.packages if target.backend == "conda" else platform_lock.python_packages
    versions = versions_by_name(packages)
    faults = [
        *_find_missing_packages(target, versions, matrix),
        *_find_broken_caps(target, versions, request, matrix),
        *_find_mixed_cuda(platform_lock, matrix),
        *_find_unsuitable_hardware(target, request, matrix),
    ]
    if lacks_jaxlib(versions, target, request.packages):
        faults.append(f"It has jax {versions['jax']} and no jaxlib, so `import jax` fails.")
    return faults


def faults_of_lock(lock: Lock) -> list[str]:
    """Return the faults of every platform. One that only some platforms have names them."""
    platforms_by_fault: dict[str, list[str]] = {}
    for platform_lock in lock.platforms:
        for fault in known_faults(platform_lock, lock.request):
            platforms_by_fault.setdefault(fault, []).append(platform_lock.target.platform)
    faults = []
    for fault, platforms in platforms_by_fault.items():
        if len(platforms) == len(lock.platforms):
            faults.append(fault)
        else:
            faults.append(f"{', '.join(platforms)}: {fault}")
    return faults


def fault_warning(subject: str, faults: Sequence[str], advice: str) -> str:
    """Join a lock's faults and the advice into one warning. The subject is how it names the lock."""
    what = "a known problem" if len(faults) == 1 else "known problems"
    return "\n  ".join([f"{subject} still installs, but has {what}.", *faults, advice])


def _find_missing_packages(target: Target, versions: Mapping[str, str], matrix: Matrix) -> list[str]:
    caps = matrix.caps_for(target.tensorflow, tools=True)
    return [f"It has no {cap.name}. {cap.reason}" for cap in caps if cap.install and cap.name not in versions]


def _find_broken_caps(
    target: Target, versions: Mapping[str, str], request: Request, matrix: Matrix
) -> list[str]:
    caps = _list_caps(target.tensorflow, request, matrix)
    faults = []
    # Where a cap is listed twice, its first reason is the one that stays.
    for line, reason in dict(reversed(caps)).items():
        name = parse_requirement_name(line)
        if name in versions and not _allows(Requirement(line), versions[name]):
            faults.append(f"It has {name} {versions[name]}. {reason}")
    return faults


def _list_caps(tensorflow: Version, request: Request, matrix: Matrix) -> list[tuple[str, str]]:
    """Return each cap with its reason: TensorFlow's own, then those of the companions that were asked for."""
    caps = [(cap.line, cap.reason) for cap in matrix.caps_for(tensorflow, tools=True)]
    group_lines = [line for group in request.groups for line in group.packages]
    asked_names = set(map(parse_requirement_name, (*request.packages, *group_lines)))
    for need in matrix.needs:
        if need.companion in asked_names and tensorflow in need.tensorflow:
            caps += [(line, f"{need.companion} needs {line}. {need.reason}") for line in need.caps]
    return caps


def _allows(cap: Requirement, version: str) -> bool:
    try:
        return cap.specifier.contains(Version(version), prereleases=True)
    except InvalidVersion:  # conda allows versions that pip cannot compare
        return True


def _find_unsuitable_hardware(target: Target, request: Request, matrix: Matrix) -> list[str]:
    """Check the lock against the cards and the driver that its own request names."""
    if request.allow_unsupported or not request.gpus:
        return []
    machine = resolve_machine(replace(request, platforms=()), Host(target.platform), matrix)
    problems = target_problems(target, machine, matrix)
    return [f"{problem.message}." for problem in problems if problem.fatal]


def _find_mixed_cuda(platform_lock: PlatformLock, matrix: Matrix) -> list[str]:
    target = platform_lock.target
    stacks = [stack for stack in matrix.stacks if stack.cuda == target.cuda]
    compilers = [parse_requirement_name(stack.compiler) for stack in stacks]
    all_names = [package.name for package in platform_lock.python_packages]
    groups = group_by_cuda_generation(all_names, target, ignored=compilers)
    if len(groups) < 2:
        return []
    descriptions = []
    for generation, names in groups.items():
        if target.cuda and target.cuda.major == generation:
            detail = "for TensorFlow"
        else:
            # cuDNN is the library that people know, and the one whose files collide.
            cudnn_first = sorted(names, key=lambda name: "cudnn" not in name)
            detail = ", ".join(cudnn_first[:_MOST_NAMES_SHOWN])
        descriptions.append(f"CUDA {generation} ({detail})")
    return [f"It holds {' and '.join(descriptions)}. A program may load a library from the wrong CUDA."]
