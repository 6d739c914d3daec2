"""This module adds a release that is newer than the matrix, from what its wheel's metadata says."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.matrix.distributions import PLAIN_DISTRIBUTION
from tfenv.matrix.kernels import WheelKernels
from tfenv.matrix.loading import load_matrix
from tfenv.matrix.model import Matrix
from tfenv.matrix.records import CudaStack, Release, WheelSet
from tfenv.matrix.versions import boundary_versions, parse_version_range, series_of
from tfenv.request import Request
from tfenv.util.requirement_lines import parse_requirement_name
from tfenv.util.spellings import standard_tensorflow

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_GPU_PLATFORM = "linux-64"  # the only one that the `and-cuda` extra serves
_LOWER_BOUND_OPERATORS = ("==", ">=", "~=")

# These say how far from the newest known series a version may lie, and still be worth asking the index about.
_MINORS_AHEAD = 20
_MINORS_INTO_NEXT_MAJOR = 5
_SERIES_STILL_PATCHED = 3


class _NewPatch(NamedTuple):
    """A patch of TensorFlow that is on the index and not in the matrix."""

    wheels: WheelSet
    cuda_extra: Sequence["Requirement"]  # the requirements of its `and-cuda` extra


def matrix_for(request: Request, *, offline: bool = False) -> Matrix:
    """Return the matrix, with the requested TensorFlow added if only the index has it.

    The network is used only for a version that the matrix lacks and that could exist by now.
    """
    matrix = load_matrix()
    requested = parse_version_range(standard_tensorflow(request.tensorflow or ""))
    if not requested or any(version in requested for version in matrix.versions):
        return matrix
    newest_known = matrix.versions[-1]
    if not any(_could_exist(version, newest_known) for version in boundary_versions(requested)):
        return matrix
    if offline:
        raise BadRequest(
            f"This tfenv has no data about TensorFlow {request.tensorflow}, and may not use the network",
            context=f"The newest release that it knows is {newest_known}.",
            hint="Run `tfenv lock` on a machine with internet access, and use that lock here.",
        )

    from tfenv.network.settings import load_network_settings  # imported late, to keep `plan` quick to start

    patch = _find_newest_patch(requested, load_network_settings().index)
    if patch is None:
        return matrix
    return _add_patch(matrix, patch)


def stack_from_extra(version: Version, extra: Sequence["Requirement"]) -> CudaStack | None:
    """Make a stack from the requirements of a wheel's `and-cuda` extra, or None if they lack CUDA or cuDNN.

    The extra allows everything from what the wheel was built with upwards, so its lower bounds become pins.
    """
    lower_bounds = _nvidia_lower_bounds(extra)
    cuda = _component_series("cuda-runtime", lower_bounds)
    cudnn = _component_series("cudnn", lower_bounds)
    if cuda is None or cudnn is None:
        return None
    return CudaStack(
        name=f"pip-{version}",
        tensorflow=SpecifierSet(f"=={version}"),
        backend="pip",
        platforms=(_GPU_PLATFORM,),
        cuda=cuda,
        cudnn=cudnn,
        conda=(),
        pip=tuple(f"{name}=={bound}" for name, bound in lower_bounds.items()),
        compiler="",
        compiler_cuda=None,
        python=SpecifierSet(),
        min_os=None,
        reason="the oldest versions that this TensorFlow's package allows",
        warning="",
    )


def _nvidia_lower_bounds(requirements: Sequence["Requirement"]) -> dict[str, str]:
    """Return the lower bound of each of NVIDIA's packages that has one, by its normalised name."""
    lower_bounds = {}
    for requirement in requirements:
        name = parse_requirement_name(requirement.name)
        clauses = [clause for clause in requirement.specifier if clause.operator in _LOWER_BOUND_OPERATORS]
        if clauses and name.startswith("nvidia-"):
            lower_bounds[name] = clauses[0].version
    return lower_bounds


def _component_series(component: str, lower_bounds: Mapping[str, str]) -> Version | None:
    """Return the series of a component such as `cudnn`, from `nvidia-cudnn` or `nvidia-cudnn-cu12`."""
    for name, bound in lower_bounds.items():
        if re.fullmatch(rf"nvidia-{component}(-cu\d+)?", name):
            return series_of(Version(bound.removesuffix(".*")))
    return None


def _could_exist(version: Version, newest_known: Version) -> bool:
    """Tell whether this version could have been released since the matrix was written."""
    if version.major == newest_known.major:
        minors_ahead = version.minor - newest_known.minor
        return -_SERIES_STILL_PATCHED < minors_ahead <= _MINORS_AHEAD
    return version.major == newest_known.major + 1 and version.minor <= _MINORS_INTO_NEXT_MAJOR


@lru_cache  # one command plans several times
def _find_newest_patch(requested: SpecifierSet, _index_url: str | None) -> _NewPatch | None:
    """Ask the index for the newest patch in a range. The index's address is only part of the cache's key."""
    # These are imported late, because `requests` is slow to import and most plans never get here.
    from tfenv.matrix.package_index import PackageIndex
    from tfenv.matrix.wheel_files import group_wheel_files

    index = PackageIndex()
    files = [file for file in index.wheels(PLAIN_DISTRIBUTION) if file.version in requested]
    if not files:
        return None
    newest = group_wheel_files(PLAIN_DISTRIBUTION, files, unknown_day=date.min)[-1]
    for file in files:
        if file.version == newest.version and file.platform == _GPU_PLATFORM:
            return _NewPatch(newest, cuda_extra=index.gpu_requirements(file))
    return _NewPatch(newest, cuda_extra=())


def _add_patch(matrix: Matrix, patch: _NewPatch) -> Matrix:
    version = patch.wheels.version
    stack = stack_from_extra(version, patch.cuda_extra)
    if matrix.release_of(version) is None:
        matrix = _add_series(matrix, version, stack)
    if stack is not None:
        matrix = replace(matrix, stacks=(stack, *matrix.stacks))
    return replace(matrix, wheels=(*matrix.wheels, patch.wheels), unlisted=matrix.unlisted | {version})


def _add_series(matrix: Matrix, version: Version, stack: CudaStack | None) -> Matrix:
    release = Release(
        series=series_of(version),
        cuda=None,
        cudnn=None,
        machine_code=(),
        ptx=None,
        gpu_platforms=(),
        gpu_distribution=PLAIN_DISTRIBUTION,
        source="the information in its package",
    )
    if stack is not None:
        release = replace(release, cuda=stack.cuda, cudnn=stack.cudnn, gpu_platforms=(_GPU_PLATFORM,))
    releases = sorted((*matrix.releases, release), key=lambda row: row.series)

    # The metadata does not describe the GPU code. It seldom changes, so assume the newest known code.
    kernels = matrix.kernels
    newest_code = matrix.gpu_code(matrix.versions[-1], _GPU_PLATFORM)
    if newest_code is not None:
        kernels += (WheelKernels(version, _GPU_PLATFORM, newest_code),)
    return replace(matrix, releases=tuple(releases), kernels=kernels)
