"""This module works out, from what a log says, the values for the placeholders in its findings."""

from collections.abc import Sequence
from functools import cache

from packaging.version import InvalidVersion, Version

from tfenv.diagnose.explain.log_scan import Captures
from tfenv.diagnose.wording import describe_span
from tfenv.matrix import Matrix
from tfenv.matrix.records import Release
from tfenv.platforms import system_of
from tfenv.wiring.libraries import stack_libraries

# Words that a finding has only when the log gives the value: the placeholder, its capture and its text.
_OPTIONAL_WORDS = (
    ("capability_note", "capability", " (compute capability {})"),
    ("gpu_option", "capability", "--gpu {}"),
    ("exit_note", "exit", ", with {}"),
    ("kernel_module", "kernel_version", " ({})"),
    ("driver_library", "library_version", " ({})"),
    ("driver_version", "driver", " ({})"),
    ("cudnn_found", "cudnn_loaded", "cuDNN {}"),
    ("cudnn_needed", "cudnn_built", "cuDNN {}"),
)
_OLDEST_CUDA_WITH_PTXAS_WHEEL = 11


def quoted_placeholders(captures: Captures) -> dict[str, str]:
    """Return the placeholders that repeat what the log says."""
    quoted = {name: values[0] for name, values in captures.items()}
    quoted["library"] = ", ".join(captures.get("library", ()))
    optional = {}
    for placeholder, capture, text in _OPTIONAL_WORDS:
        if capture in quoted:
            optional[placeholder] = text.format(quoted[capture])
    return {**quoted, **optional}


def release_placeholders(captures: Captures, matrix: Matrix, *, windows: bool) -> dict[str, str]:
    """Return the placeholders that follow from the release that the log names, or that its libraries fit."""
    platform = "win-64" if windows else "linux-64"
    named_release = _find_named_release(captures, matrix)
    releases = [named_release] if named_release else _infer_releases(captures, matrix, platform)

    placeholders = {"cudnn_note": _describe_untested_cudnn(captures, releases or matrix.releases)}
    stated, oldest = find_stated_tensorflow(captures), matrix.releases[0].series
    if not releases and stated and stated < oldest:
        placeholders["create"] = f"tfenv create --tf {oldest}"  # the nearest that tfenv can install
    if not releases:
        return placeholders
    placeholders["create"] = f"tfenv create --tf {releases[-1].series}"
    if named_release:
        placeholders.update(_python_placeholders(named_release, matrix, platform))
    placeholders.update(_cuda_placeholders(releases, matrix, windows=windows))
    return placeholders


def find_stated_tensorflow(captures: Captures) -> Version | None:
    """Return the first version of TensorFlow that the log states."""
    return next(iter(_captured_versions(captures, "tensorflow")), None)


def _python_placeholders(release: Release, matrix: Matrix, platform: str) -> dict[str, str]:
    """Say which Pythons have a wheel of any patch of this release."""
    pythons = sorted(matrix.pythons_of_series(release.series, platform))
    if not pythons:
        return {}
    return {"pythons": f" TensorFlow {release.series} works with Python {describe_span(pythons)}."}


def _cuda_placeholders(releases: Sequence[Release], matrix: Matrix, *, windows: bool) -> dict[str, str]:
    """Say which CUDA, cuDNN and driver these releases need. The oldest release must come first."""
    oldest_cuda, newest_cuda = releases[0].cuda, releases[-1].cuda
    if not (oldest_cuda and newest_cuda):
        return {}
    series = describe_span([release.series for release in releases])
    cuda = describe_span([release.cuda for release in releases if release.cuda])
    cudnn = describe_span([release.cudnn for release in releases if release.cudnn])
    suggestion = f" You seem to have TensorFlow {series}, tested with CUDA {cuda} and cuDNN {cudnn}."
    if len(releases) > 1:
        suggestion += " In the command below, put your own version after `--tf`."

    placeholders = {
        "releases": suggestion,
        "cuda_major": str(max(newest_cuda.major, _OLDEST_CUDA_WITH_PTXAS_WHEEL)),
    }
    drivers = matrix.driver_for(oldest_cuda, windows=windows)
    if drivers:
        placeholders["driver_needed"] = f" CUDA {oldest_cuda} needs driver {drivers[0]} or newer."
    return placeholders


def _find_named_release(captures: Captures, matrix: Matrix) -> Release | None:
    for version in _captured_versions(captures, "tensorflow"):
        release = matrix.release_of(version)
        if release:
            return release
    return None


def _infer_releases(captures: Captures, matrix: Matrix, platform: str) -> list[Release]:
    """Return the releases that fit the libraries in the log, and the cuDNN that the build names.

    Each hint narrows the choice, and one that fits no release is ignored. With no hint the result is empty.
    """

    @cache
    def library_names(cuda: Version | None, cudnn: Version | None) -> set[str]:
        return {library.name.lower() for library in stack_libraries(cuda, cudnn, system_of(platform))}

    gpu_releases = [release for release in matrix.releases if platform in release.gpu_platforms]
    inferred: list[Release] = []
    for name in (*captures.get("file", ()), *captures.get("library", ())):
        candidates = inferred or gpu_releases
        fitting = [
            release for release in candidates if name.lower() in library_names(release.cuda, release.cudnn)
        ]
        if fitting:
            inferred = fitting
    for cudnn in _captured_versions(captures, "cudnn_built"):
        candidates = inferred or gpu_releases
        fitting = [release for release in candidates if release.cudnn == cudnn]
        if fitting:
            inferred = fitting
    return inferred


def _describe_untested_cudnn(captures: Captures, releases: Sequence[Release]) -> str:
    """Return a sentence about a loaded cuDNN that none of these releases was tested with, or else ""."""
    tested = [release.cudnn for release in releases]
    for number in _captured_versions(captures, "cudnn_number"):
        loaded = _parse_cudnn_number(number.major)
        if Version(f"{loaded.major}.{loaded.minor}") not in tested:
            return f" It had loaded cuDNN {loaded}, which TensorFlow was not tested with."
    return ""


def _parse_cudnn_number(number: int) -> Version:
    """Parse the number that cuDNN calls itself by: 8302 is 8.3.2, and 90300 is 9.3.0."""
    major_unit = 1000 if number < 10000 else 10000
    major, rest = divmod(number, major_unit)
    minor, patch = divmod(rest, 100)
    return Version(f"{major}.{minor}.{patch}")


def _captured_versions(captures: Captures, name: str) -> list[Version]:
    try:
        return [Version(text) for text in captures.get(name, ())]
    except InvalidVersion:
        return []
