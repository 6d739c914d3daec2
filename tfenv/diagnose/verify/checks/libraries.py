"""Findings about the CUDA and cuDNN files that the process loaded, and about XLA's tools."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from packaging.version import InvalidVersion, Version

from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.checks.windows_dlls import missing_imports
from tfenv.diagnose.verify.evidence import Case, listed
from tfenv.diagnose.verify.report import LibraryFile
from tfenv.diagnose.verify.stack import library_folders
from tfenv.platforms import system_of
from tfenv.probe.model import DEVICE_STAGES, Stage

_GPU_WORK = ("libraries", *(name for name in DEVICE_STAGES if name != "devices"))
_DLL_FINDINGS = {
    "zlibwapi": "zlibwapi-missing/installed",
    "msvcp": "vc-runtime-missing/imported",
    "vcruntime": "vc-runtime-missing/imported",
}


def library_findings(case: Case) -> Iterator[Finding]:
    """In the order of cause and effect: a missing file also stops those that depend on it."""
    needed = [library for library in case.libraries if library.required]
    yield from _cudnn_version(case)
    yield from _missing(case, [library for library in needed if library.problem == "missing"])
    for library in needed:
        if library.problem == "cut-off":
            yield _damaged(case, "cuda-library-damaged", library)
    if not any(library.problem in ("missing", "cut-off") for library in needed):
        yield from _unloadable(case, [library for library in needed if library.problem == "unloadable"])
    yield from _copies(case)
    yield from _not_as_planned(case)


def _own_copy(case: Case, library: LibraryFile) -> Path | None:
    return next((copy for copy in library.copies if _is_own(case, copy)), None)


def _is_own(case: Case, path: Path) -> bool:
    return any(
        os.path.realpath(path.parent) == os.path.realpath(it) for it in library_folders(case.installation)
    )


def _is_shadowed(case: Case, library: LibraryFile) -> bool:
    return bool(library.path and not _is_own(case, library.path) and _own_copy(case, library))


def _cudnn_version(case: Case) -> Iterator[Finding]:
    front = next((library for library in case.libraries if library.component == "cudnn"), None)
    if front is None or front.path is None:
        return
    parts = [library for library in case.libraries if library.part]
    odd = [library for library in (front, *parts) if library.problem == "mismatch"]
    too_old = _is_older(front.version, case.stack.cudnn)
    intruder = next((library for library in (front, *parts) if _is_shadowed(case, library)), None)
    failed = any(stage.name in _GPU_WORK and not stage.facts.get("mismatch") for stage in case.run.failed)
    others_load = not any(other.problem for other in case.libraries if other.required and not other.part)
    if intruder and intruder.path and (odd or too_old or (failed and others_load)):
        version = f" {intruder.version}" if intruder.version else ""
        evidence = f"cuDNN{version} came from {intruder.path}, not from {_own_copy(case, intruder)}"
        yield case.finding(
            "cudnn-version-mismatch/shadowed", evidence, folder=intruder.path.parent, **reach(case)
        )
    elif too_old:
        evidence = f"{front.path} is cuDNN {front.version}"
        yield case.finding(
            "cudnn-version-mismatch/too-old", evidence, loaded=front.version, built=case.stack.cudnn
        )
    elif odd:
        evidence = "\n".join(f"{library.path}: {library.error or library.version}" for library in odd[:3])
        yield case.finding(
            "cudnn-version-mismatch/parts", f"{front.path} is cuDNN {front.version}\n{evidence}"
        )


def _is_older(loaded: str | None, built: Version | None) -> bool:
    """TensorFlow accepts a cuDNN of its own major version whose minor version is no lower."""
    with suppress(InvalidVersion):
        return bool(loaded and built and Version(loaded).release[:2] < built.release[:2])
    return False


def reach(case: Case) -> dict[str, str]:
    """How this environment comes to find its own files."""
    variable = "PATH" if system_of(case.host.platform) == "win" else "LD_LIBRARY_PATH"
    if _wiring_state(case) == "off":
        return {"variable": variable, "wire": "Unset TFENV_NO_WIRING, which switches the wiring off."}
    command = case.values["repair"] + ("" if case.environment else " --apply")
    return {"variable": variable, "wire": f"Run `{command}`: it wires the environment to its own libraries."}


def _missing(case: Case, missing: list[LibraryFile]) -> Iterator[Finding]:
    unreached = [library for library in missing if _own_copy(case, library)]
    absent = [library for library in missing if library not in unreached]
    whole = [library for library in absent if not library.part]
    if whole:
        others = _other_versions(case, whole)
        key = "cuda-library-missing/" + ("other-version" if others else "absent")
        evidence = "\n".join([*_errors(whole), *(f"There is only {path}" for path in others[:2])])
        yield case.finding(key, evidence, names=listed([library.name for library in whole]))
    parts = [library for library in absent if library.part]
    if parts and not any(library.component == "cudnn" for library in missing):
        names = listed([library.name for library in parts])
        yield case.finding("cudnn-sublibrary-missing/installed", "\n".join(_errors(parts)), names=names)
    if unreached:
        evidence = f"{unreached[0].name} is not found, though it is at {_own_copy(case, unreached[0])}"
        only_parts = all(library.part for library in unreached)
        key = "cudnn-sublibrary-missing" if only_parts else "cuda-library-missing"
        names = listed([library.name for library in unreached])
        yield case.finding(f"{key}/out-of-reach", evidence, names=names, **reach(case))


def _errors(libraries: list[LibraryFile]) -> list[str]:
    lines = (library.error or "not found" for library in libraries[:3])
    return [
        line if it.name in line else f"{it.name}: {line}" for it, line in zip(libraries, lines, strict=False)
    ]


def _other_versions(case: Case, missing: list[LibraryFile]) -> list[Path]:
    """The same library of another CUDA: the usual result of installing the newest one."""
    searched = map(Path, case.run.stage("libraries").facts.get("search_path") or ())
    found = []
    for folder in (*library_folders(case.installation), *searched):
        for library in missing:
            pattern = re.compile(rf"lib{library.component}\.so\.\d+(\.\d)?|{library.component}64_\d+\.dll")
            with suppress(OSError):
                names = [entry.name for entry in folder.iterdir() if pattern.fullmatch(entry.name)]
                found += [folder / name for name in sorted(names)[:1] if not name.startswith(library.name)]
    return found if not case.environment else []


def _damaged(case: Case, key: str, library: LibraryFile) -> Finding:
    evidence = _errors([library])[0]
    if library.path and not _is_own(case, library.path):
        return case.finding("cuda-library-damaged/outside", evidence, path=library.path, **reach(case))
    return case.finding(key, evidence, path=library.path or library.name)


def _unloadable(case: Case, libraries: list[LibraryFile]) -> Iterator[Finding]:
    for library in libraries[:1]:
        logged = case.logged_causes(case.run.stage("libraries"))
        causes = [
            *_missing_imports(case, library.path),
            *(cause for cause in logged if cause.id in ("glibc-too-old", "cudnn-version-mismatch")),
        ]
        yield causes[0] if causes else _damaged(case, "cuda-library-damaged/unloadable", library)


def import_dll_findings(case: Case, stage: Stage) -> Iterator[Finding]:
    if stage.name == "import" and "DLL load failed" in stage.output and stage.facts.get("file"):
        for module in Path(stage.facts["file"]).parent.glob("python/_pywrap_tensorflow_internal.pyd"):
            yield from _missing_imports(case, module)


def _missing_imports(case: Case, path: Path | None) -> Iterator[Finding]:
    """Windows only says that "the module" was not found, even when it means one that the DLL imports."""
    if path is None or path.suffix.lower() not in (".dll", ".pyd"):
        return
    search = [Path(folder) for folder in case.run.stage("libraries").facts.get("search_path") or ()]
    for missing in missing_imports(path, [*search, case.installation.base_prefix])[:1]:
        key = next(
            (key for start, key in _DLL_FINDINGS.items() if missing.name.lower().startswith(start)),
            "dll-missing/imported",
        )
        evidence = f"{missing.needed_by} imports {missing.name}, which is not found"
        yield case.finding(key, evidence, name=missing.name, importer=missing.needed_by.name)


def _copies(case: Case) -> Iterator[Finding]:
    loaded = [library for library in case.libraries if library.path and not library.problem]
    if shadowed := [library for library in loaded if _is_shadowed(case, library)]:
        evidence = "\n".join(f"{library.path} hides {_own_copy(case, library)}" for library in shadowed[:3])
        names = listed([library.name for library in shadowed])
        yield case.finding("library-shadowed", evidence, names=names, **reach(case))
    strays = [str(copy) for library in loaded for copy in library.copies if not _is_own(case, copy)]
    if strays:
        yield case.finding("library-copies", listed(strays, 3))


def _not_as_planned(case: Case) -> Iterator[Finding]:
    """Report a CUDA or cuDNN that lies in the environment, and is not the planned version."""
    if case.environment is None:
        return
    target = case.environment.target
    planned = {"cudart": ("CUDA", target.cuda), "cudnn": ("cuDNN", target.cudnn)}
    for library in case.libraries:
        name, version = planned.get(library.component, ("", None))
        if not (version and library.version and library.path and _is_own(case, library.path)):
            continue
        if library.version.split(".")[:2] != str(version).split(".")[:2]:
            evidence = f"{library.path} is {name} {library.version}"
            yield case.finding(
                "library-not-planned", evidence, name=name, loaded=library.version, planned=version
            )


def xla_tool_findings(case: Case) -> Iterator[Finding]:
    """Only XLA on a GPU needs these, so their absence is an error only where it is known to matter."""
    facts = case.run.stage("libraries").facts
    logged = {cause.id for stage in case.broken_stages for cause in case.logged_causes(stage)}
    for tool in (tool for tool in ("libdevice", "ptxas") if tool in facts):
        path = (facts[tool] or {}).get("path")
        locked = _is_locked(case, tool)
        if path and (not locked or case.installation.holds(Path(path)) or _user_chose_xla_folder(case)):
            continue
        evidence = f"XLA would fall back on {path}" if path else f"XLA finds no {tool}"
        values = {"cure": reach(case)["wire"]} if _wiring_state(case) == "off" else {}
        found = case.finding(f"{tool}-missing/installed", evidence, **values)
        if found.id in logged or (locked and case.run.trained_on != "gpu"):
            yield found
        elif locked or not case.environment:
            yield replace(found, severity="warning")


def _is_locked(case: Case, tool: str) -> bool:
    in_toolkit = tool == "libdevice" and "cudatoolkit" in case.locked_names
    return in_toolkit or any("nvcc" in name for name in case.locked_names)


def _user_chose_xla_folder(case: Case) -> bool:
    return "xla_gpu_cuda_data_dir" in case.variables.get("XLA_FLAGS", "")


def _wiring_state(case: Case) -> str | None:
    return case.run.stage("interpreter").facts.get("wiring")
