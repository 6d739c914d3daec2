"""This module changes a stack's pins of NVIDIA's wheels to versions that PyTorch and JAX accept."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.cuda_packages import stack_component
from tfenv.matrix.frameworks import FrameworkBuild
from tfenv.matrix.records import CudaStack
from tfenv.matrix.versions import series_of
from tfenv.plan.hardware.system import newest_version
from tfenv.util.requirement_lines import parse_requirement_name

# A pin of one exact version, such as `nvidia-cudnn-cu12==9.3.0.75`.
_EXACT_PIN = re.compile(r"(?P<name>[\w.-]+)==(?P<version>[\d.]*\d)")


def repin_stack(stack: CudaStack, builds: Sequence[FrameworkBuild]) -> CudaStack | None:
    """Return the stack with pins that all these builds accept, or None if they disagree with each other.

    A pin that they accept already stays. Any other takes the oldest version that they accept.
    """
    pins = _read_pins(stack)
    for name, ranges in _ranges_by_wheel(builds).items():
        if name in pins and _is_in_all(pins[name], ranges):
            continue
        pins[name] = max(lower_bound(versions) for versions in ranges)
        if not _is_in_all(pins[name], ranges):
            return None

    # A stack from a team's own recipes may have lines that are not exact pins.
    unpinned_lines = [line for line in stack.pip if parse_requirement_name(line) not in pins]
    pinned_lines = [f"{name}=={version}" for name, version in sorted(pins.items())]
    series_by_component = {stack_component(name): series_of(version) for name, version in pins.items()}
    sharers = " and ".join(str(build) for build in builds if build.nvidia)
    reason = f"these versions also work with {sharers}" if sharers else stack.reason
    glibcs = [build.glibc for build in builds]
    return replace(
        stack,
        cuda=series_by_component.get("cuda-runtime", stack.cuda),
        cudnn=series_by_component.get("cudnn", stack.cudnn),
        pip=(*unpinned_lines, *pinned_lines),
        min_os=newest_version(stack.min_os, *glibcs),
        reason=reason,
    )


def count_pins_out_of_range(stack: CudaStack, builds: Sequence[FrameworkBuild]) -> int:
    """Count the stack's pins that lie outside a range that one of the builds requires.

    A build's exact pin does not count, because it has the same effect on every stack.
    """
    pins = _read_pins(stack)
    count = 0
    for build in builds:
        for name, versions in build.nvidia.items():
            is_exact = str(versions).startswith("==")
            if name in pins and pins[name] not in versions and not is_exact:
                count += 1
    return count


def describe_nccl_downgrade(original: CudaStack, repinned: CudaStack) -> list[str]:
    """Say so if sharing takes NCCL back to an earlier series, which may lack functions that XLA calls."""
    new_pins = _read_pins(repinned)
    notes = []
    for name, version in _read_pins(original).items():
        if stack_component(name) == "nccl" and series_of(new_pins[name]) < series_of(version):
            notes.append(
                f"NCCL {new_pins[name]}, instead of {version}: sharing CUDA needs this version. NCCL is used "
                "only to train on several cards. If you have several, `tfenv verify` shows whether it works."
            )
    return notes


def lower_bound(versions: SpecifierSet) -> Version:
    """Return the lower bound of a range from the matrix, which is always a release that exists."""
    bounds = [part.version for part in versions if part.operator in ("==", ">=")]
    return Version(bounds[0])


def _read_pins(stack: CudaStack) -> dict[str, Version]:
    """Return the version of each wheel that the stack pins exactly."""
    return dict(_parse_pins(stack.pip))


@cache  # every combination of builds is tried against the same few stacks
def _parse_pins(lines: tuple[str, ...]) -> tuple[tuple[str, Version], ...]:
    pins = []
    for line in lines:
        match = _EXACT_PIN.fullmatch(line)
        if match:
            pins.append((parse_requirement_name(match["name"]), Version(match["version"])))
    return tuple(pins)


def _ranges_by_wheel(builds: Sequence[FrameworkBuild]) -> dict[str, list[SpecifierSet]]:
    """Return, for each of NVIDIA's wheels that any build requires, the versions that each build accepts."""
    ranges: dict[str, list[SpecifierSet]] = {}
    for build in builds:
        for name, versions in build.nvidia.items():
            ranges.setdefault(name, []).append(versions)
    return ranges


def _is_in_all(version: Version, ranges: Sequence[SpecifierSet]) -> bool:
    return all(version in versions for versions in ranges)
