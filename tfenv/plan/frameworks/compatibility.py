"""This module finds the builds of a framework that one TensorFlow can work with, and why others cannot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.cuda_packages import stack_component
from tfenv.matrix.frameworks import FrameworkBuild, load_frameworks
from tfenv.matrix.records import Release
from tfenv.matrix.versions import comma_separated, ranges_overlap, series_of
from tfenv.plan.frameworks.pins import lower_bound
from tfenv.plan.frameworks.requests import FrameworkRequest
from tfenv.plan.rejection import PlanningStep, Rejection
from tfenv.util.requirement_lines import parse_requirement_name

_MOST_CONFLICTS_SHOWN = 4


@dataclass(frozen=True)
class CompatibleBuild:
    """A build that this TensorFlow can work with, and what choosing it adds to the plan."""

    build: FrameworkBuild
    cap: str  # keeps the resolver to the compatible builds that are no newer than this one
    reason: str


def find_compatible_builds(
    request: FrameworkRequest,
    release: Release,
    patch: Version,
    pythons: Sequence[Version],
    *,
    has_wheel_stack: bool,
) -> list[CompatibleBuild]:
    """Return the requested builds that work with this TensorFlow, newest first, or raise Rejection.

    `has_wheel_stack` says whether this TensorFlow can get its CUDA from NVIDIA's wheels at all.
    """
    # Someone who asks for a PyTorch that old gets it: a CUDA inside its own wheel overwrites nothing.
    must_share_cuda = any(build.nvidia for build in request.builds)
    conflicts: dict[Version, str] = {}  # the text is empty for a build that has no conflict
    for build in request.builds:
        conflict = None
        if must_share_cuda:
            conflict = _find_cuda_conflict(build, release)
        if not conflict and build.nvidia and not has_wheel_stack:
            conflict = f"{build} needs CUDA from pip, but no CUDA there fits TensorFlow {release.series}"
        if not conflict:
            conflict = find_install_conflict(build, patch, pythons)
        conflicts[build.version] = conflict or ""

    builds = [build for build in request.builds if not conflicts[build.version]]
    if not builds:
        raise _no_compatible_build_rejection(request, release, conflicts)
    oldest = builds[-1].version
    return [
        CompatibleBuild(build, cap=_write_cap(build, oldest), reason=_write_reason(build, conflicts))
        for build in builds
    ]


def find_install_conflict(build: FrameworkBuild, patch: Version, pythons: Sequence[Version]) -> str | None:
    """Say why this build and this TensorFlow cannot be installed together, whatever their CUDA."""
    if set(pythons).isdisjoint(build.pythons):
        return f"{build} does not support Python {comma_separated(pythons)}"
    for name, tensorflow_needs in load_frameworks().tensorflow_requires(patch).items():
        build_needs = build.requires.get(name)
        if build_needs is not None and not ranges_overlap(build_needs, tensorflow_needs):
            return f"{build} needs {name}{build_needs}, but TensorFlow {patch} needs {name}{tensorflow_needs}"
    return None


def _find_cuda_conflict(build: FrameworkBuild, release: Release) -> str | None:
    """Say why this TensorFlow cannot load the CUDA and cuDNN that the build needs."""
    assert release.cuda is not None
    assert release.cudnn is not None
    subject = f"TensorFlow {release.series}"
    if build.cuda != release.cuda.major:
        return f"{build} needs CUDA {build.cuda}, but {subject} needs CUDA {release.cuda.major}"

    for name, versions in build.nvidia.items():
        if stack_component(name) != "cudnn":
            continue
        cudnn = series_of(lower_bound(versions))
        loadable = SpecifierSet(f">={release.cudnn},<{release.cudnn.major + 1}")
        if cudnn.major != release.cudnn.major or not ranges_overlap(versions, loadable):
            needed = f"cuDNN {release.cudnn} or a newer {release.cudnn.major}.x"
            return f"{build} needs cuDNN {cudnn}, but {subject} needs {needed}"
    return None


def _write_cap(build: FrameworkBuild, oldest_compatible: Version) -> str:
    """Return a build's cap. The newest known build sets no upper bound, so that a later one can be tried."""
    cap = f"{build.name}>={oldest_compatible}"
    newest_known = load_frameworks().builds_of(build.name)[0]
    if build.version < newest_known.version:
        cap += f",<={build.version}"
    return cap


def _write_reason(build: FrameworkBuild, conflicts: Mapping[Version, str]) -> str:
    """Return the plan's reason for a build, with what rules out the next newer one."""
    if build.nvidia:
        reason = f"{build}: the newest version that fits and can share TensorFlow's CUDA."
    else:
        reason = f"{build}: the newest version that fits. It has its own copy of CUDA {build.cuda}."
    newer_versions = [version for version in conflicts if version > build.version]
    if not newer_versions:
        return reason
    next_conflict = conflicts[min(newer_versions)]
    return f"{reason} {next_conflict}." if next_conflict else reason


def _no_compatible_build_rejection(
    request: FrameworkRequest, release: Release, conflicts: Mapping[Version, str]
) -> Rejection:
    # Neighbouring builds fail for the same cause, so each cause is given once, for the newest.
    sentences_by_cause: dict[str, str] = {}
    for version, conflict in conflicts.items():
        cause = conflict.removeprefix(f"{request.title} {version}")
        sentences_by_cause.setdefault(cause, f"{conflict}.")
    sentences = list(sentences_by_cause.values())

    is_named_directly = parse_requirement_name(request.line) == request.name
    subject = request.line if is_named_directly else f"{request.title}, for {request.line},"
    return Rejection(
        PlanningStep.PACKAGES,
        f"No version of {subject} can share CUDA with TensorFlow {release.series}",
        "\n".join(sentences[:_MOST_CONFLICTS_SHOWN]),
        package=request.line,
    )
