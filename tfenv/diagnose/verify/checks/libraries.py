"""This module checks the CUDA and cuDNN files that the probe tried to load."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfenv.diagnose.cuda_files import library_folders
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.checks.cudnn import check_cudnn_version
from tfenv.diagnose.verify.checks.missing_dlls import report_missing_dll
from tfenv.diagnose.verify.checks.own_libraries import (
    find_unused_own_copy,
    is_own_library,
    is_shadowed,
    wiring_placeholders,
)
from tfenv.diagnose.verify.evidence import Evidence
from tfenv.diagnose.wording import join_first
from tfenv.probe.facts import LibraryFile

_MOST_FILES_SHOWN = 3
_MOST_OTHER_VERSIONS_SHOWN = 2
# The causes that the loader's own message can show, when a library that is there does not load.
_LOADER_ERROR_IDS = ("glibc-too-old", "cudnn-version-mismatch")


def check_libraries(evidence: Evidence) -> Iterator[Finding]:
    """Report every problem with the libraries, each cause before its effects."""
    required = [library for library in evidence.libraries if library.required]
    missing = [library for library in required if library.problem == "missing"]
    cut_off = [library for library in required if library.problem == "cut-off"]
    unloadable = [library for library in required if library.problem == "unloadable"]

    yield from check_cudnn_version(evidence)
    yield from _report_missing(evidence, missing)
    for library in cut_off:
        yield _report_damaged(evidence, library, "cuda-library-damaged")
    # A file that is missing or cut off also stops those that depend on it from loading.
    if unloadable and not missing and not cut_off:
        yield _report_unloadable(evidence, unloadable[0])
    yield from _check_copies(evidence)
    yield from _check_planned_versions(evidence)


def _report_missing(evidence: Evidence, missing: Sequence[LibraryFile]) -> Iterator[Finding]:
    """Report the libraries that are not installed, and then those that are installed but not found."""
    out_of_reach = [library for library in missing if find_unused_own_copy(evidence, library)]
    absent = [library for library in missing if library not in out_of_reach]

    absent_main_libraries = [library for library in absent if not library.part]
    if absent_main_libraries:
        yield _report_absent(evidence, absent_main_libraries)

    absent_parts = [library for library in absent if library.part]
    cudnn_itself_is_missing = any(library.component == "cudnn" for library in missing)
    if absent_parts and not cudnn_itself_is_missing:
        seen = "\n".join(_describe_error(part) for part in absent_parts[:_MOST_FILES_SHOWN])
        yield evidence.make_finding(
            "cudnn-sublibrary-missing/installed", seen, names=_join_names(absent_parts)
        )

    if out_of_reach:
        yield _report_out_of_reach(evidence, out_of_reach)


def _report_absent(evidence: Evidence, libraries: Sequence[LibraryFile]) -> Finding:
    # An environment of tfenv's has the right versions in its lock, so other versions are beside the point.
    other_versions = [] if evidence.environment else _find_other_versions(evidence, libraries)
    key = "cuda-library-missing/other-version" if other_versions else "cuda-library-missing/absent"
    lines = [_describe_error(library) for library in libraries[:_MOST_FILES_SHOWN]]
    lines += [f"There is only {path}" for path in other_versions[:_MOST_OTHER_VERSIONS_SHOWN]]
    return evidence.make_finding(key, "\n".join(lines), names=_join_names(libraries))


def _find_other_versions(evidence: Evidence, missing: Sequence[LibraryFile]) -> list[Path]:
    """Find the missing libraries in another version, the usual result of installing the newest CUDA."""
    paths = []
    for folder in (*library_folders(evidence.installation), *evidence.run.facts.libraries.search_path):
        for library in missing:
            name = _find_any_version(library.component, folder)
            if name and not name.startswith(library.name):
                paths.append(folder / name)
    return paths


def _find_any_version(component: str, folder: Path) -> str | None:
    """Return the first file name in a folder that is like libcudart.so.12 or cudart64_12.dll."""
    any_version = re.compile(rf"lib{component}\.so\.\d+(\.\d)?|{component}64_\d+\.dll")
    try:
        names = [entry.name for entry in folder.iterdir() if any_version.fullmatch(entry.name)]
    except OSError:
        return None
    return min(names, default=None)


def _report_out_of_reach(evidence: Evidence, libraries: Sequence[LibraryFile]) -> Finding:
    if all(library.part for library in libraries):
        key = "cudnn-sublibrary-missing/out-of-reach"
    else:
        key = "cuda-library-missing/out-of-reach"
    first = libraries[0]
    seen = f"{first.name} was not found, but it is at {find_unused_own_copy(evidence, first)}"
    return evidence.make_finding(key, seen, names=_join_names(libraries), **wiring_placeholders(evidence))


def _report_damaged(evidence: Evidence, library: LibraryFile, key_if_own: str) -> Finding:
    seen = _describe_error(library)
    if library.path and not is_own_library(evidence, library.path):
        return evidence.make_finding(
            "cuda-library-damaged/outside", seen, path=library.path, **wiring_placeholders(evidence)
        )
    return evidence.make_finding(key_if_own, seen, path=library.path or library.name)


def _report_unloadable(evidence: Evidence, library: LibraryFile) -> Finding:
    """Say why a library does not load. If no reason can be found, it counts as damaged."""
    missing_dll = report_missing_dll(evidence, library.path) if library.path else None
    if missing_dll:
        return missing_dll
    for cause in evidence.logged_causes(evidence.run.stage("libraries")):
        if cause.id in _LOADER_ERROR_IDS:
            return cause
    return _report_damaged(evidence, library, "cuda-library-damaged/unloadable")


def _check_copies(evidence: Evidence) -> Iterator[Finding]:
    """Report the libraries that were loaded in place of the environment's own, and other stray copies."""
    loaded = [library for library in evidence.libraries if library.path and not library.problem]
    shadowed = [library for library in loaded if is_shadowed(evidence, library)]
    if shadowed:
        seen = "\n".join(
            f"{library.path} is loaded instead of {find_unused_own_copy(evidence, library)}"
            for library in shadowed[:_MOST_FILES_SHOWN]
        )
        yield evidence.make_finding(
            "library-shadowed", seen, names=_join_names(shadowed), **wiring_placeholders(evidence)
        )

    stray_copies = []
    for library in loaded:
        stray_copies += [str(copy) for copy in library.copies if not is_own_library(evidence, copy)]
    if stray_copies:
        yield evidence.make_finding("library-copies", join_first(stray_copies, _MOST_FILES_SHOWN))


def _check_planned_versions(evidence: Evidence) -> Iterator[Finding]:
    """Report a CUDA or cuDNN that is in an environment of tfenv's, and is not the planned version."""
    if evidence.environment is None:
        return
    target = evidence.environment.target
    planned_by_component = {"cudart": ("CUDA", target.cuda), "cudnn": ("cuDNN", target.cudnn)}
    for library in evidence.libraries:
        if library.component not in planned_by_component:
            continue
        name, planned = planned_by_component[library.component]
        if not (planned and library.version and library.path and is_own_library(evidence, library.path)):
            continue
        if _major_and_minor(library.version) != _major_and_minor(str(planned)):
            seen = f"{library.path} is {name} {library.version}"
            yield evidence.make_finding(
                "library-not-planned", seen, name=name, loaded=library.version, planned=planned
            )


def _major_and_minor(version: str) -> list[str]:
    return version.split(".")[:2]


def _describe_error(library: LibraryFile) -> str:
    """Return the loader's error for a library, with the library's name if the error lacks it."""
    error = library.error or "not found"
    return error if library.name in error else f"{library.name}: {error}"


def _join_names(libraries: Sequence[LibraryFile]) -> str:
    return join_first([library.name for library in libraries])
