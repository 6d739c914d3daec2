"""What today's data knows to be wrong with a lock that an earlier tfenv wrote.

Such a lock still installs. tfenv only warns, and `tfenv.lock.update_advice` says how to update it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from tfenv.host.model import Host
from tfenv.lock.cuda_contents import cuda_generations, lacks_jaxlib
from tfenv.lock.model import Lock, PlatformLock
from tfenv.matrix import Matrix, load_matrix
from tfenv.plan.hardware import target_problems
from tfenv.plan.machine import machine_for
from tfenv.request import Request
from tfenv.util.requirement_lines import line_name

_MOST_NAMES_SHOWN = 2


def known_faults(locked: PlatformLock, request: Request) -> list[str]:
    """Return a sentence or two for each fault in one platform's part of a lock."""
    matrix, target = load_matrix(), locked.target
    # With the pip back end, the conda packages are the base Python's, and the environment does not see them.
    packages = locked.packages if target.backend == "conda" else locked.python_packages
    versions = {str(canonicalize_name(package.name)): package.version for package in packages}
    faults = [*_broken_caps(locked, versions, request, matrix), *_mixed_cuda(locked, matrix)]
    faults += _misfits(locked, request, matrix)
    if lacks_jaxlib(versions, target, request.packages):
        faults.append(f"It has jax {versions['jax']} and no jaxlib, so `import jax` fails.")
    return faults


def faults_of_lock(lock: Lock) -> list[str]:
    """Return the faults of every platform. One that only some platforms have names them."""
    places: dict[str, list[str]] = {}
    for locked in lock.platforms:
        for fault in known_faults(locked, lock.request):
            places.setdefault(fault, []).append(locked.target.platform)
    return [
        fault if len(platforms) == len(lock.platforms) else f"{', '.join(platforms)}: {fault}"
        for fault, platforms in places.items()
    ]


def fault_warning(subject: str, faults: Sequence[str], advice: str) -> str:
    count = "a known fault" if len(faults) == 1 else "known faults"
    return "\n  ".join((f"{subject} still installs, but has {count}.", *faults, advice))


def _broken_caps(
    locked: PlatformLock, versions: dict[str, str], request: Request, matrix: Matrix
) -> Iterator[str]:
    tensorflow = locked.target.tensorflow
    limits = []
    for cap in matrix.caps_for(tensorflow, tools=True):
        limits.append((cap.line, cap.reason))
        if cap.install and cap.name not in versions:
            yield f"It has no {cap.name}. {cap.reason}"
    asked = set(map(line_name, request.packages))
    for need in matrix.needs:
        if need.companion in asked and tensorflow in need.tensorflow:
            limits += [(line, f"{need.companion} needs {line}. {need.reason}") for line in need.caps]
    for line, reason in dict(reversed(limits)).items():
        name = line_name(line)
        if name in versions and not _allows(Requirement(line), versions[name]):
            yield f"It has {name} {versions[name]}. {reason}"


def _allows(cap: Requirement, version: str) -> bool:
    try:
        return cap.specifier.contains(Version(version), prereleases=True)
    except InvalidVersion:  # conda allows versions that pip cannot compare
        return True


def _misfits(locked: PlatformLock, request: Request, matrix: Matrix) -> Iterator[str]:
    """Check the lock against the cards and the driver that its own request names."""
    if request.allow_unsupported or not request.gpus:
        return
    target = locked.target
    machine = machine_for(replace(request, platforms=()), Host(target.platform), matrix)
    for problem in target_problems(target, machine, matrix):
        if problem.fatal:
            yield f"{problem.message}."


def _mixed_cuda(locked: PlatformLock, matrix: Matrix) -> Iterator[str]:
    target = locked.target
    compilers = [line_name(stack.compiler) for stack in matrix.stacks if stack.cuda == target.cuda]
    groups = cuda_generations((package.name for package in locked.python_packages), target, compilers)
    if len(groups) < 2:
        return
    parts = []
    for generation, names in groups.items():
        is_tensorflows = target.cuda and target.cuda.major == generation
        # cuDNN is the library that people know, and the one whose files collide.
        names = sorted(names, key=lambda name: "cudnn" not in name)[:_MOST_NAMES_SHOWN]
        parts.append(f"CUDA {generation} ({'for TensorFlow' if is_tensorflows else ', '.join(names)})")
    yield f"It holds {' and '.join(parts)}. A program may load a library of the wrong one."
