"""The `libraries` stage: load each CUDA and cuDNN library from where TensorFlow would take it."""

import os
import re
import sys
from typing import Any, Dict, List, Optional, Tuple

from .binaries import is_cut_off
from .interpreter import wiring
from .library_search import (
    WINDOWS,
    already_loaded,
    installed_copies,
    load_library,
    mapped_files,
    reachable_copies,
    search_order,
    tensorflow_loader,
)
from .paths import matching, unique
from .state import Facts, Failed, Probe, Skipped
from .xla_tools import xla_tools


def load_libraries(probe: Probe) -> str:
    wanted = probe.settings["libraries"].get({"win32": "win"}.get(sys.platform, sys.platform))
    if not wanted:
        known = probe.settings["cuda"]
        raise Skipped("no list of libraries for CUDA {} here".format(known) if known else "no CUDA is needed")
    preloaded = mapped_files()
    hook = wiring()
    if hook:
        hook.apply(lambda path: probe.note(loading=path))
    order = search_order(tensorflow_loader())
    probe.note(loading=None, search_path=unique([folder for folder, _ in order]), **xla_tools())

    reports: Dict[str, Facts] = {}
    # Any library may link to one that is cut off, and on Linux that is fatal.
    safe = WINDOWS or not any(
        "cut off" in (it["error"] or "") for it in getattr(hook, "outcomes", {}).values()
    )
    cudnn: Optional[Facts] = None
    # What is optional comes last: the others may bring their own copy of it.
    for library in sorted(wanted, key=lambda it: not it["required"]):
        report = {key: library[key] for key in ("name", "component", "part", "required")}
        report.update(path=None, version=None, error=None, problem=None, found_by=None)
        # cuDNN fetches its parts itself, so its own run path counts and TensorFlow's does not.
        front = cudnn["path"] if cudnn and library["part"] else None
        locate(report, search_order(front) if front else order, hook, preloaded)
        if library["part"] and (not cudnn or cudnn["problem"]):
            continue
        reports[library["name"]] = report
        probe.note(libraries=list(reports.values()), loading=report["path"])
        safe = safe and (WINDOWS or report["problem"] != "cut-off")
        if safe and not report["problem"]:
            broken = any(it["problem"] for it in reports.values() if it["part"])
            load(report, library, None if broken else cudnn)
        cudnn = report if library["component"] == "cudnn" else cudnn
    listed = [it for it in reports.values() if it["required"] or it["path"]]
    probe.note(libraries=listed, loading=None)

    faults = ["{name} {error}".format(**it) for it in listed if it["required"] and it["problem"]]
    if faults:
        raise Failed("; ".join(faults[:3]) + ("; and {} more".format(len(faults) - 3) if faults[3:] else ""))
    versions = {it["component"]: it["version"] for it in listed}
    return "{} loaded, with CUDA {} and cuDNN {}".format(
        sum(not it["problem"] for it in listed),
        versions.get("cudart") or probe.settings["cuda"],
        versions.get("cudnn") or "of unknown version",
    )


def locate(report: Facts, order: List[Tuple[str, str]], hook: Any, preloaded: List[str]) -> None:
    """Write into the report which file the loader would take, and which other copies exist."""
    name = report["name"]
    reachable = reachable_copies(name, order)
    wired = hook.outcomes.get(name, {}).get("path") if hook else None
    loaded = already_loaded(name)
    candidates = [(it, "loaded") for it in loaded if it in preloaded]
    candidates += [(wired, "wiring")] if wired else []
    candidates += [it for it in reachable if os.path.realpath(it[0]) in loaded]
    candidates += [(it, "loaded") for it in loaded] + reachable
    if candidates:
        report["path"], report["found_by"] = candidates[0]
    copies = {os.path.realpath(it): it for it in installed_copies(name) + [path for path, _ in reachable]}
    taken = report["path"] and os.path.realpath(report["path"])
    report["copies"] = [path for real, path in copies.items() if real != taken and os.path.isfile(real)]
    if not candidates:
        report.update(problem="missing", error="is not where the loader searches" if copies else "is missing")
    elif is_cut_off(report["path"]):
        report.update(problem="cut-off", error="is cut off: " + report["path"])


def load(report: Facts, library: Facts, cudnn: Optional[Facts]) -> None:
    """Load a library, and write its version or its problem into the report."""
    try:
        loaded = load_library(report["path"])
    except OSError as error:
        report.update(problem="unloadable", error="does not load: {}".format(error))
        return
    if not library["part"]:
        version = library_version(loaded, library["version_function"])
        report["version"] = version or version_on_disk(report["path"], report["name"])
    if not (library["part"] and cudnn):
        return
    check = getattr(load_library(cudnn["path"]), library["check_function"] or "none", None)
    if check and check() != 0:
        report.update(problem="mismatch", error="is not of the same version as " + cudnn["path"])
    else:
        report["version"] = cudnn["version"]


def library_version(library: Any, function_name: Optional[str]) -> Optional[str]:
    import ctypes

    function = getattr(library, function_name or "", None) if function_name else None
    if function is None or function_name is None:
        return None
    values = [ctypes.c_int(), ctypes.c_int(), ctypes.c_int()]
    pointers = [ctypes.byref(it) for it in values]
    if function_name.endswith("GetProperty"):
        for which, pointer in enumerate(pointers):
            function(which, pointer)
        numbers = [it.value for it in values]
    elif function_name == "cudaRuntimeGetVersion":
        function(pointers[0])
        numbers = [values[0].value // 1000, values[0].value % 1000 // 10]
    elif function_name.endswith("GetVersion"):  # cuDNN returns it, NCCL stores it; both grew a digit
        packed = function(pointers[0]) or values[0].value
        major, rest = divmod(packed, 10000 if packed >= 10000 else 1000)
        numbers = [major, *divmod(rest, 100)]
    else:
        function(*pointers[:2])
        numbers = [it.value for it in values[:2]]
    return ".".join(map(str, numbers)) if numbers[0] > 0 else None


def version_on_disk(path: str, name: str) -> Optional[str]:
    """For a library that will not say, as the CUDA runtime will not without a driver."""
    real = os.path.basename(os.path.realpath(path))
    wheel = re.match(r"(.*)[/\\]nvidia[/\\](\w+)[/\\](lib|bin)[/\\][^/\\]+$", path)
    records = matching(wheel.group(1), "nvidia_{}_cu*.dist-info".format(wheel.group(2))) if wheel else []
    if len(records) == 1:
        return os.path.basename(records[0])[: -len(".dist-info")].partition("-")[2]
    # The number in the name that the loader asks for is that of the interface.
    return None if real == name else real.partition(".so.")[2] or None
