"""This module checks that the cuDNN that was loaded is one whole version that TensorFlow accepts."""

from collections.abc import Iterator

from packaging.version import InvalidVersion, Version

from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.checks.own_libraries import find_unused_own_copy, is_shadowed, wiring_placeholders
from tfenv.diagnose.verify.evidence import Evidence
from tfenv.probe.facts import LibraryFile
from tfenv.probe.model import DEVICE_STAGES

# The stages that a wrong cuDNN can break. Listing the devices does not call it.
_STAGES_USING_CUDNN = {"libraries", *DEVICE_STAGES} - {"devices"}
_MOST_PARTS_SHOWN = 3


def check_cudnn_version(evidence: Evidence) -> Iterator[Finding]:
    """Report a cuDNN that hides the environment's own, is too old, or has parts of another version."""
    main_library = _find_main_library(evidence)
    if main_library is None or main_library.path is None:
        return
    files = [main_library] + [library for library in evidence.libraries if library.part]
    shadowed = [library for library in files if is_shadowed(evidence, library)]
    mismatched = [library for library in files if library.problem == "mismatch"]
    is_too_old = _is_too_old(main_library.version, built_with=evidence.needs.cudnn)
    loaded = f"{main_library.path} is cuDNN {main_library.version}"

    if shadowed and (mismatched or is_too_old or _is_cudnn_the_only_suspect(evidence)):
        yield _report_shadowed(evidence, shadowed[0])
    elif is_too_old:
        yield evidence.make_finding(
            "cudnn-version-mismatch/too-old", loaded, loaded=main_library.version, built=evidence.needs.cudnn
        )
    elif mismatched:
        lines = [f"{part.path}: {part.error or part.version}" for part in mismatched[:_MOST_PARTS_SHOWN]]
        yield evidence.make_finding("cudnn-version-mismatch/parts", "\n".join([loaded, *lines]))


def _find_main_library(evidence: Evidence) -> LibraryFile | None:
    for library in evidence.libraries:
        if library.component == "cudnn":
            return library
    return None


def _is_too_old(loaded: str | None, *, built_with: Version | None) -> bool:
    """Tell whether the major and minor version are below the build's, which TensorFlow does not accept."""
    if not loaded or built_with is None:
        return False
    try:
        return Version(loaded).release[:2] < built_with.release[:2]
    except InvalidVersion:
        return False


def _is_cudnn_the_only_suspect(evidence: Evidence) -> bool:
    """Tell whether only cuDNN can be to blame: a stage that uses it failed, and the main libraries load."""
    work_failed = any(
        stage.name in _STAGES_USING_CUDNN and not stage.common_facts.mismatch for stage in evidence.run.failed
    )
    main_libraries = [library for library in evidence.libraries if library.required and not library.part]
    return work_failed and not any(library.problem for library in main_libraries)


def _report_shadowed(evidence: Evidence, library: LibraryFile) -> Finding:
    assert library.path is not None  # a shadowed library was loaded from somewhere
    name = f"cuDNN {library.version}" if library.version else "cuDNN"
    seen = f"{name} came from {library.path}, not from {find_unused_own_copy(evidence, library)}"
    return evidence.make_finding(
        "cudnn-version-mismatch/shadowed", seen, folder=library.path.parent, **wiring_placeholders(evidence)
    )
