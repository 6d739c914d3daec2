"""Turns what a log says of versions into the words and commands of its findings."""

from collections.abc import Mapping, Sequence
from functools import cache

from packaging.version import InvalidVersion, Version

from tfenv.matrix import Matrix
from tfenv.matrix.records import Release
from tfenv.platforms import system_of
from tfenv.wiring.libraries import stack_libraries

Caught = Mapping[str, tuple[str, ...]]  # what each named group of the signatures caught

# Phrases that a finding's text takes only when the log gives the value.
_NOTES = {
    "capability_note": ("capability", " (compute capability {})"),
    "gpu_option": ("capability", "--gpu {}"),
    "exit_note": ("exit", ", with {}"),
    "kernel_module": ("kernel_version", " ({})"),
    "driver_library": ("library_version", " ({})"),
    "driver_version": ("driver", " ({})"),
    "cudnn_found": ("cudnn_loaded", "cuDNN {}"),
}


def quoted_values(caught: Caught) -> dict[str, str]:
    values = {name: found[0] for name, found in caught.items()}
    values["library"] = ", ".join(caught.get("library", ()))
    notes = {note: text.format(values[name]) for note, (name, text) in _NOTES.items() if name in values}
    return values | notes


def release_values(caught: Caught, matrix: Matrix, *, windows: bool) -> dict[str, str]:
    """What follows from the release that the log names, or from those that its libraries allow."""
    platform = "win-64" if windows else "linux-64"
    named = _release_named(caught, matrix)
    releases = [named] if named else _releases_implied(caught, matrix, platform)
    values = {"cudnn_note": _cudnn_note(caught, releases or matrix.releases)}
    if not releases:
        return values
    oldest, newest = releases[0], releases[-1]
    values["create"] = f"tfenv create --tf {newest.series}"
    patches = [version for version in matrix.versions if matrix.release_of(version) is newest]
    if named and (pythons := sorted({it for patch in patches for it in matrix.pythons(patch, platform)})):
        values["pythons"] = f" TensorFlow {named.series} has wheels for Python {describe_span(pythons)}."
    if oldest.cuda and newest.cuda:
        cuda = describe_span([release.cuda for release in releases if release.cuda])
        cudnn = describe_span([release.cudnn for release in releases if release.cudnn])
        series = describe_span([release.series for release in releases])
        values["releases"] = (
            f" The log suggests TensorFlow {series}, tested with CUDA {cuda} and cuDNN {cudnn}."
        )
        if len(releases) > 1:
            values["releases"] += " Give `--tf` the one that you use."
        values["cuda_major"] = str(max(newest.cuda.major, 11))  # NVIDIA has no older ptxas wheel
        if drivers := matrix.driver_for(oldest.cuda, windows=windows):
            values["driver_needed"] = f" CUDA {oldest.cuda} needs driver {drivers[0]} or later."
    return values


def describe_span(versions: Sequence[Version]) -> str:
    ends = dict.fromkeys((min(versions), max(versions))) if versions else ()
    return " to ".join(map(str, ends))


def _release_named(caught: Caught, matrix: Matrix) -> Release | None:
    releases = (matrix.release_of(version) for version in _versions(caught, "tensorflow"))
    return next(filter(None, releases), None)


def _releases_implied(caught: Caught, matrix: Matrix, platform: str) -> list[Release]:
    """Each library's name, and the cuDNN of the build, narrows the choice. One that fits none is ignored."""

    @cache
    def file_names(cuda: Version | None, cudnn: Version | None) -> set[str]:
        return {library.name.lower() for library in stack_libraries(cuda, cudnn, system_of(platform))}

    releases = [release for release in matrix.releases if platform in release.gpu_platforms]
    narrowed: list[Release] = []
    for name in (*caught.get("file", ()), *caught.get("library", ())):
        fitting = [it for it in narrowed or releases if name.lower() in file_names(it.cuda, it.cudnn)]
        narrowed = fitting or narrowed
    for built in _versions(caught, "cudnn_built"):
        narrowed = [it for it in narrowed or releases if it.cudnn == built] or narrowed
    return narrowed


def _cudnn_note(caught: Caught, releases: Sequence[Release]) -> str:
    for number in _versions(caught, "cudnn_number"):
        # cuDNN 8.3.2 calls itself 8302, and 9.3.0 calls itself 90300.
        major, rest = divmod(number.major, 1000 if number.major < 10000 else 10000)
        loaded = f"{major}.{rest // 100}"
        if all(release.cudnn != Version(loaded) for release in releases):
            return f" It had loaded cuDNN {loaded}.{rest % 100}, which TensorFlow was not tested with."
    return ""


def _versions(caught: Caught, name: str) -> list[Version]:
    try:
        return [Version(text) for text in caught.get(name, ())]
    except InvalidVersion:
        return []
