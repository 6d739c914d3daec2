"""This module is the `libraries` stage: it loads each CUDA and cuDNN library from where TensorFlow would.

cuDNN 8 and later is a main library and several parts, which the main library loads on first use.
"""

import os
import sys
from typing import Any, Dict, List, Optional

from .binaries import is_cut_off
from .interpreter import find_wiring_hook
from .library_search import (
    Location,
    installed_copies,
    locations,
    reachable_copies,
    search_order,
    tensorflow_search_order,
)
from .library_versions import ask_for_version, version_on_disk
from .loaded_libraries import load_library, loaded_copies, loaded_nvidia_libraries
from .paths import WINDOWS
from .state import JsonObject, Probe, StageFailed, StageSkipped
from .xla_tools import find_xla_tools

_MAX_NAMED_FAULTS = 3


class LibraryReport:
    """What is known of one library. Its attributes are sent as they are, and become a `LibraryFile`."""

    def __init__(self, library: JsonObject) -> None:
        self.name: str = library["name"]
        self.component: str = library["component"]
        self.part: bool = library["part"]
        self.required: bool = library["required"]
        self.path: Any = None  # the file that the loader would take, if there is one
        self.version: Optional[str] = None
        self.error: Optional[str] = None
        self.problem: Optional[str] = None
        self.found_by: Optional[str] = None
        self.copies: List[str] = []

    def set_problem(self, problem: str, error: str) -> None:
        """Record the kind of the problem, and the words that follow the library's name in a message."""
        self.problem = problem
        self.error = error


def load_libraries(probe: Probe) -> str:
    """Find and load each library that the runner has listed, and fail if a required one has a problem."""
    cuda = probe.settings["cuda"]
    system = "win" if WINDOWS else sys.platform
    libraries = probe.settings["libraries"].get(system)
    if not libraries and cuda:
        raise StageSkipped("tfenv has no list of CUDA {}'s files here".format(cuda))
    if not libraries:
        raise StageSkipped("no CUDA is needed")

    checker = LibraryChecker(probe)
    search_path = list(dict.fromkeys(folder.path for folder in checker.folders))
    ptxas, libdevice = find_xla_tools()
    probe.report(loading=None, search_path=search_path, ptxas=ptxas, libdevice=libdevice)

    # The optional libraries come last: the others may bring their own copy of one.
    for library in sorted(libraries, key=lambda library: not library["required"]):
        checker.check(library)
    reports = [report for report in checker.reports.values() if report.required or report.path]
    probe.report(libraries=[vars(report) for report in reports], loading=None)

    _require_no_problem(reports)
    versions = {report.component: report.version for report in reports}
    return "{} files load: CUDA {}, cuDNN {}".format(
        sum(not report.problem for report in reports),
        versions.get("cudart") or cuda,
        versions.get("cudnn") or "unknown",
    )


def _require_no_problem(reports: List[LibraryReport]) -> None:
    faulty = [report for report in reports if report.required and report.problem]
    faults = ["{} {}".format(report.name, report.error) for report in faulty[:_MAX_NAMED_FAULTS]]
    if len(faulty) > _MAX_NAMED_FAULTS:
        faults.append("and {} more".format(len(faulty) - _MAX_NAMED_FAULTS))
    if faults:
        raise StageFailed("; ".join(faults))


class LibraryChecker:
    """This class checks the libraries one by one, and keeps what the earlier ones mean for the later ones."""

    def __init__(self, probe: Probe) -> None:
        """Run the environment's wiring, as `import tensorflow` would."""
        self.probe = probe
        self.loaded_at_start = loaded_nvidia_libraries()
        self.hook_outcomes: Dict[str, Any] = {}  # the path and the error of each library that the hook tried
        hook = find_wiring_hook()
        if hook:
            hook.apply(lambda path: probe.report(loading=path))
            self.hook_outcomes = hook.outcomes
        self.folders = tensorflow_search_order()  # only now, because on Windows the hook changes PATH
        self.reports: Dict[str, LibraryReport] = {}
        self.cudnn: Optional[LibraryReport] = None  # the main library's report, once it is checked
        self.any_cut_off = any("cut off" in str(outcome["error"]) for outcome in self.hook_outcomes.values())

    def check(self, library: JsonObject) -> None:
        """Find a library, load it if that is safe, and add its report to `reports`."""
        report = LibraryReport(library)
        folders = self.folders
        if report.part:
            if self.cudnn is None or self.cudnn.problem:
                return  # nothing would ask for this part
            # cuDNN loads its parts itself, so its own run path counts and TensorFlow's does not.
            folders = search_order(self.cudnn.path)
        self._locate(report, folders)
        self.reports[report.name] = report
        self.probe.report(libraries=list(map(vars, self.reports.values())), loading=report.path)

        if report.problem == "cut-off":
            self.any_cut_off = True
        # Any library may link to one that is cut off, and on Linux that is fatal.
        is_safe_to_load = WINDOWS or not self.any_cut_off
        if is_safe_to_load and not report.problem:
            self._load(report, library)
        if report.component == "cudnn":
            self.cudnn = report

    def _locate(self, report: LibraryReport, folders: List[Location]) -> None:
        """Write into the report which file the loader would take, and which other copies exist."""
        reachable = reachable_copies(report.name, folders)
        candidates = self._rank_candidates(report.name, reachable)
        if candidates:
            report.path, report.found_by = candidates[0]

        paths = installed_copies(report.name) + [copy.path for copy in reachable]
        copies_by_real_path = {os.path.realpath(path): path for path in paths}
        if report.path:
            copies_by_real_path.pop(os.path.realpath(report.path), None)
        report.copies = [path for path in copies_by_real_path.values() if os.path.isfile(path)]

        if not report.path:
            error = "is in a folder that is not searched" if copies_by_real_path else "is missing"
            report.set_problem("missing", error)
        elif is_cut_off(report.path):
            report.set_problem("cut-off", "is incomplete: " + report.path)

    def _rank_candidates(self, name: str, reachable: List[Location]) -> List[Location]:
        """Return the files that a request for this name could get, with the one that it would get first.

        The loader takes a library that is already loaded before it searches.
        """
        loaded = loaded_copies(name)
        candidates = [Location(path, "loaded") for path in loaded if path in self.loaded_at_start]
        wired_path = self.hook_outcomes.get(name, {}).get("path")
        if wired_path:
            candidates.append(Location(wired_path, "wiring"))
        # An earlier library may have loaded this one. If so, prefer the rule that led to its file.
        candidates += [copy for copy in reachable if os.path.realpath(copy.path) in loaded]
        return candidates + locations(loaded, "loaded") + reachable

    def _load(self, report: LibraryReport, library: JsonObject) -> None:
        """Load a library, and write its version or its problem into the report."""
        try:
            handle = load_library(report.path)
        except OSError as error:
            report.set_problem("unloadable", "does not load: {}".format(error))
            return
        if report.part:
            self._check_part_version(report, library["check_function"])
        else:
            stated_version = ask_for_version(handle, library["version_function"])
            report.version = stated_version or version_on_disk(report.path, report.name)

    def _check_part_version(self, report: LibraryReport, function_name: Optional[str]) -> None:
        """Ask cuDNN's main library whether it accepts one of its parts."""
        # The check makes cuDNN load the other parts that this one needs, and a broken one can be fatal.
        if self.cudnn is None or any(other.part and other.problem for other in self.reports.values()):
            return
        cudnn = load_library(self.cudnn.path)
        check = getattr(cudnn, function_name, None) if function_name else None
        if check and check() != 0:
            report.set_problem("mismatch", "has another version than " + self.cudnn.path)
        else:
            report.version = self.cudnn.version
