"""Lets PyTorch and JAX share one copy of CUDA with TensorFlow.

Both require NVIDIA's wheels, and PyTorch pins them exactly. So the stack's pins move to versions that
the framework accepts, as long as TensorFlow can load those too. On the conda back end these wheels
take the place of conda's CUDA.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.matrix.cuda_packages import stack_component
from tfenv.matrix.frameworks import PLATFORM, FrameworkBuild, load_frameworks
from tfenv.matrix.kernels import KernelSet
from tfenv.matrix.records import Release, Stack, series_of
from tfenv.matrix.versions import listed
from tfenv.plan.frameworks import (
    FrameworkRequest,
    cuda_conflict,
    framework_requests,
    oldest_in,
    python_conflict,
)
from tfenv.plan.problems import Problem, describe_card
from tfenv.plan.wishes import Obstacle, Step, Wishes
from tfenv.platforms import system_of
from tfenv.progress import format_size
from tfenv.request import Backend
from tfenv.util.requirement_lines import line_name

_MOST_CONFLICTS_SHOWN = 4


@dataclass(frozen=True)
class StackOption:
    """One way to build the environment, with what its frameworks add to the plan."""

    backend: Backend
    stack: Stack | None  # None on the CPU
    pythons: tuple[Version, ...]
    builds: tuple[FrameworkBuild, ...] = ()
    caps: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()


def with_frameworks(
    options: list[StackOption], release: Release, version: Version, wishes: Wishes, matrix: Matrix
) -> list[StackOption]:
    """Return the options that suit the requested frameworks, newest builds first. Raises `Obstacle`."""
    platform, first = wishes.machine.platform, options[0]
    requests = framework_requests(wishes.packages, platform, first.pythons[-1], wishes.request.as_of)
    for request in requests:
        if request.extras and not (system_of(platform) == "linux" and request.builds):
            raise _no_such_build(request, platform)
    # Elsewhere PyTorch brings no CUDA. A build that is newer than the matrix is left to the lock stage.
    requests = [request for request in requests if request.builds and platform == PLATFORM]
    if not requests:
        return options
    if first.stack is None:
        for request in requests:
            first = _on_the_cpu(first, request, version)
        return [first]

    stacks = [stack for stack in matrix.stacks_for(version, platform) if not stack.conda]
    wheel_options = [replace(first, stack=stack) for stack in stacks]
    candidates = [_candidates(request, release, version, first.pythons, bool(stacks)) for request in requests]
    found: dict[object, StackOption] = {}
    for chosen in product(*candidates):
        bases = wheel_options if any(one.build.nvidia for one in chosen) else options
        # A stack that the recipes hold whole is safer than one with some of its pins raised.
        for base in sorted(bases, key=lambda base: _count_raised_pins(base, chosen)):
            if option := _shared(base, chosen, wishes.machine):
                assert option.stack is not None
                # An older build is worth keeping only if it could suit a machine that the newer does not.
                found.setdefault((option.stack.pip, option.stack.min_os, len(option.problems)), option)
    if not found:
        lines = " and ".join(request.line for request in requests)
        message = f"No builds of {lines} can share one CUDA with TensorFlow {release.series}"
        raise Obstacle(Step.PACKAGES, message, package=requests[-1].line)
    return list(found.values())


@dataclass(frozen=True)
class _Candidate:
    """A build that this TensorFlow can work with."""

    build: FrameworkBuild
    cap: str
    reason: str


def _candidates(
    request: FrameworkRequest,
    release: Release,
    version: Version,
    pythons: Sequence[Version],
    has_wheel_stack: bool,
) -> list[_Candidate]:
    """Return the request's usable builds, newest first, or refuse the request."""
    # Someone who asks for a PyTorch that old gets it: a CUDA inside its own wheel overwrites nothing.
    only_old_builds = not any(build.nvidia for build in request.builds)
    conflicts: dict[Version, str] = {}
    for build in request.builds:
        conflict = None if only_old_builds else cuda_conflict(build, release)
        if build.nvidia and not has_wheel_stack and not conflict:
            conflict = f"{build} needs NVIDIA's wheels, and none suit TensorFlow {release.series}"
        conflicts[build.version] = conflict or python_conflict(build, version, pythons) or ""
    usable = [build for build in request.builds if not conflicts[build.version]]
    if not usable:
        raise _refusal(request, release, conflicts)

    newest_known = load_frameworks().builds_of(request.name)[0].version
    candidates = []
    for build in usable:
        ceiling = f",<={build.version}" if build.version < newest_known else ""
        next_newer = min((other for other in conflicts if other > build.version), default=None)
        reason = _reason(build, conflicts[next_newer] if next_newer else "")
        candidates.append(_Candidate(build, f"{build.name}>={usable[-1].version}{ceiling}", reason))
    return candidates


def _reason(build: FrameworkBuild, newer_conflict: str) -> str:
    if build.nvidia:
        reason = f"{build}: the newest build that fits and can share TensorFlow's CUDA."
    else:
        reason = f"{build}: the newest build that fits. It keeps a CUDA {build.cuda} inside its own wheel."
    return f"{reason} {newer_conflict}." if newer_conflict else reason


def _shared(base: StackOption, chosen: Sequence[_Candidate], machine: Host) -> StackOption | None:
    """Return the base with its stack changed to suit these builds, or None if they rule each other out."""
    assert base.stack is not None
    builds = [one.build for one in chosen]
    pythons = tuple(python for python in base.pythons if all(python in build.pythons for build in builds))
    stack = _moved_stack(base.stack, builds)
    if stack is None or not pythons:
        return None
    return StackOption(
        backend=base.backend,
        stack=stack,
        pythons=pythons,
        builds=tuple(builds),
        caps=tuple(one.cap for one in chosen),
        reasons=(*(one.reason for one in chosen), *_older_nccl(base.stack, stack)),
        problems=tuple(problem for build in builds for problem in _machine_problems(build, machine)),
    )


def _moved_stack(stack: Stack, builds: Sequence[FrameworkBuild]) -> Stack | None:
    """Keep each pin that the builds accept, and give the others the oldest version that they accept."""
    pins = _pins(stack)
    for name in {name for build in builds for name in build.nvidia}:
        ranges = [build.nvidia[name] for build in builds if name in build.nvidia]
        if name not in pins or not all(pins[name] in versions for versions in ranges):
            pins[name] = max(map(oldest_in, ranges))
        if not all(pins[name] in versions for versions in ranges):
            return None
    installed = {stack_component(name): series_of(version) for name, version in pins.items()}
    unpinned = [line for line in stack.pip if line_name(line) not in pins]  # a team's own stack may have some
    sharing = " and ".join(str(build) for build in builds if build.nvidia)
    return replace(
        stack,
        cuda=installed.get("cuda-runtime", stack.cuda),
        cudnn=installed.get("cudnn", stack.cudnn),
        pip=(*unpinned, *(f"{name}=={version}" for name, version in sorted(pins.items()))),
        min_os=max(filter(None, (stack.min_os, *(build.glibc for build in builds)))),
        reason=f"NVIDIA's wheels, at versions that suit {sharing} too" if sharing else stack.reason,
    )


def _older_nccl(own: Stack, shared: Stack) -> Iterator[str]:
    """Say so if sharing takes NCCL back to an earlier series, which may lack functions that XLA calls."""
    shared_pins = _pins(shared)
    for name, version in _pins(own).items():
        if stack_component(name) == "nccl" and series_of(shared_pins[name]) < series_of(version):
            yield (
                f"NCCL {shared_pins[name]}, in place of {version}: sharing needs it. Training on one card "
                "does not use NCCL. With several cards, `tfenv verify` shows whether this one works."
            )


def _pins(stack: Stack) -> dict[str, Version]:
    exact = (re.fullmatch(r"([\w.-]+)==([\d.]*\d)", line) for line in stack.pip)
    return {line_name(pin[1]): Version(pin[2]) for pin in exact if pin}


def _count_raised_pins(base: StackOption, chosen: Sequence[_Candidate]) -> int:
    """Count the pins that lie outside a range. An exact pin counts for nothing: it moves in every stack."""
    assert base.stack is not None
    pins = _pins(base.stack)
    return sum(
        name in pins and pins[name] not in versions and not str(versions).startswith("==")
        for one in chosen
        for name, versions in one.build.nvidia.items()
    )


def _machine_problems(build: FrameworkBuild, machine: Host) -> Iterator[Problem]:
    if machine.glibc and machine.glibc < build.glibc:
        yield Problem("os-too-old", f"{build} needs glibc {build.glibc}, and the system has {machine.glibc}")
    for gpu in machine.gpus if build.cards else ():
        if gpu.capability and not KernelSet(build.cards).has_machine_code_for(gpu.capability):
            yield Problem(
                "framework-no-kernels",
                f"{build} has no kernels for {describe_card(gpu)}",
                f"It has them for compute capability {listed(build.cards)}.",
                fatal=bool(build.nvidia),  # an older one leaves the stack as it is, and can use the CPU
            )


def _on_the_cpu(option: StackOption, request: FrameworkRequest, version: Version) -> StackOption:
    """There is no stack to share, so only say how much CUDA comes, and keep JAX to a build that has it."""
    usable = [build for build in request.builds if not python_conflict(build, version, option.pythons)]
    if request.extras:
        if not usable:
            conflict = python_conflict(request.builds[0], version, option.pythons)
            message = f"No {request.line} fits TensorFlow {version}"
            raise Obstacle(Step.PACKAGES, message, f"{conflict}.", package=request.line)
        pythons = tuple(python for python in option.pythons if python in usable[0].pythons)
        option = replace(
            option, pythons=pythons, caps=(*option.caps, f"{request.name}>={usable[-1].version}")
        )
    build = next((build for build in usable if option.pythons[-1] in build.pythons), None)
    if build is None or not build.cuda_bytes:
        return option
    size = format_size(build.cuda_bytes)
    reason = f"{build} brings about {size} of CUDA {build.cuda}, although TensorFlow will use the CPU."
    return replace(option, reasons=(*option.reasons, reason))


def _no_such_build(request: FrameworkRequest, platform: str) -> Obstacle:
    if system_of(platform) == "linux":
        builds = load_frameworks().builds_of(request.name)
        context = f"The builds for CUDA start at {builds[-1]}, and the newest has `{request.name}[cuda]`."
    else:
        marked = f'{request.name}[{min(request.extras)}]; sys_platform == "linux"'
        context = f"Plain `{request.name}` runs on the CPU. For a team with Linux too, write `{marked}`."
    message = f"There is no build of {request.line} for {platform}"
    return Obstacle(Step.PACKAGES, message, context, package=request.line)


def _refusal(request: FrameworkRequest, release: Release, conflicts: Mapping[Version, str]) -> Obstacle:
    # Neighbouring builds fail for the same reason, so each reason is given once, for the newest.
    distinct: dict[str, str] = {}
    for version, conflict in conflicts.items():
        distinct.setdefault(conflict.removeprefix(f"{request.title} {version}"), f"{conflict}.")
    subject = (
        request.line if line_name(request.line) == request.name else f"{request.title}, for {request.line},"
    )
    message = f"No build of {subject} can share CUDA with TensorFlow {release.series}"
    context = "\n".join(list(distinct.values())[:_MOST_CONFLICTS_SHOWN])
    return Obstacle(Step.PACKAGES, message, context, package=request.line)
