"""Plans for a release that came out after the matrix, from what its wheel says of itself."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix import Matrix, load_matrix
from tfenv.matrix.kernels import WheelKernels
from tfenv.matrix.records import PLAIN_DISTRIBUTION, Release, Stack, Wheels, series_of
from tfenv.matrix.versions import bounds, parse_wanted
from tfenv.request import Request
from tfenv.util.requirement_lines import line_name

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_GPU_PLATFORM = "linux-64"  # the only one that the `and-cuda` extra serves

# How far past the newest series a version may lie and still be worth asking the index about.
_MINORS_AHEAD = 20
_MINORS_INTO_NEXT_MAJOR = 5
_SERIES_STILL_PATCHED = 3


def matrix_for(request: Request) -> Matrix:
    """Touches the network only for a version that the matrix lacks and that could exist by now."""
    matrix = load_matrix()
    wanted = parse_wanted(request.tensorflow or "")
    if not wanted or any(version in wanted for version in matrix.versions):
        return matrix
    if not any(_could_be_newer(version, matrix) for version in bounds(wanted)):
        return matrix
    from tfenv.network.settings import load_sources

    found = _newest_on_index(wanted, load_sources().index)
    return matrix if found is None else with_release(matrix, *found)


def with_release(matrix: Matrix, wheels: Wheels, extra: Sequence["Requirement"]) -> Matrix:
    version = wheels.version
    stack = stack_from_extra(version, extra)
    known = matrix.release_of(version)
    # The metadata does not describe the GPU code, which seldom changes from one release to the next.
    code = matrix.gpu_code(matrix.versions[-1], _GPU_PLATFORM)
    assumed = (WheelKernels(version, _GPU_PLATFORM, code),) if code and not known else ()
    release = Release(
        series=series_of(version),
        cuda=stack.cuda if stack else None,
        cudnn=stack.cudnn if stack else None,
        kernels=(),
        ptx=None,
        gpu_platforms=(_GPU_PLATFORM,) if stack else (),
        gpu_distribution=PLAIN_DISTRIBUTION,
        source="its wheel's metadata",
    )
    releases = matrix.releases if known else sorted((*matrix.releases, release), key=lambda row: row.series)
    return replace(
        matrix,
        releases=tuple(releases),
        wheels=(*matrix.wheels, wheels),
        stacks=(stack, *matrix.stacks) if stack else matrix.stacks,
        kernels=(*matrix.kernels, *assumed),
        unlisted=matrix.unlisted | {version},
    )


def stack_from_extra(version: Version, extra: Sequence["Requirement"]) -> Stack | None:
    """The extra floats upwards from what the wheel was built with, so its lower bounds are the pins."""
    floors = {}
    for requirement in extra:
        lower = [part for part in requirement.specifier if part.operator in ("==", ">=", "~=")]
        if lower and line_name(requirement.name).startswith("nvidia-"):
            floors[line_name(requirement.name)] = lower[0].version

    def series(component: str) -> Version | None:
        named = (
            floor for name, floor in floors.items() if re.fullmatch(rf"nvidia-{component}(-cu\d+)?", name)
        )
        return next((series_of(Version(floor.removesuffix(".*"))) for floor in named), None)

    cuda, cudnn = series("cuda-runtime"), series("cudnn")
    if cuda is None or cudnn is None:
        return None
    return Stack(
        name=f"pip-{version}",
        tensorflow=SpecifierSet(f"=={version}"),
        backend="pip",
        platforms=(_GPU_PLATFORM,),
        cuda=cuda,
        cudnn=cudnn,
        conda=(),
        pip=tuple(f"{name}=={floor}" for name, floor in floors.items()),
        compiler="",
        compiler_cuda=None,
        python=SpecifierSet(),
        min_os=None,
        reason="the oldest that its wheel's metadata allows",
        warning="",
    )


def _could_be_newer(version: Version, matrix: Matrix) -> bool:
    newest = matrix.versions[-1]
    if version.major == newest.major:
        return -_SERIES_STILL_PATCHED < version.minor - newest.minor <= _MINORS_AHEAD
    return version.major == newest.major + 1 and version.minor <= _MINORS_INTO_NEXT_MAJOR


@lru_cache  # one command plans several times
def _newest_on_index(wanted: SpecifierSet, _index: str | None) -> tuple[Wheels, list["Requirement"]] | None:
    from tfenv.matrix.index import Index
    from tfenv.matrix.listing import rows_of

    index = Index()
    files = [file for file in index.wheels(PLAIN_DISTRIBUTION) if file.version in wanted]
    if not files:
        return None
    wheels = rows_of(PLAIN_DISTRIBUTION, files, date.min)[-1]
    gpu = next((f for f in files if (f.version, f.platform) == (wheels.version, _GPU_PLATFORM)), None)
    return wheels, index.gpu_requirements(gpu) if gpu else []
