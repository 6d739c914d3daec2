"""This module tells an environment's own CUDA libraries from copies elsewhere on the machine."""

import os
from pathlib import Path

from tfenv.diagnose.cuda_files import library_folders
from tfenv.diagnose.verify.evidence import Evidence
from tfenv.platforms import system_of
from tfenv.probe.facts import LibraryFile


def is_own_library(evidence: Evidence, path: Path) -> bool:
    """Tell whether a file is in one of the environment's library folders."""
    own_folders = {os.path.realpath(folder) for folder in library_folders(evidence.installation)}
    return os.path.realpath(path.parent) in own_folders


def find_unused_own_copy(evidence: Evidence, library: LibraryFile) -> Path | None:
    """Return a copy of the library that the environment has, and that the process did not load."""
    for copy in library.copies:
        if is_own_library(evidence, copy):
            return copy
    return None


def is_shadowed(evidence: Evidence, library: LibraryFile) -> bool:
    """Tell whether the library was loaded from elsewhere although the environment has its own."""
    if library.path is None or is_own_library(evidence, library.path):
        return False
    return find_unused_own_copy(evidence, library) is not None


def is_wiring_off(evidence: Evidence) -> bool:
    """Tell whether the environment is wired, and TFENV_NO_WIRING has switched that off."""
    return evidence.run.facts.interpreter.wiring == "off"


def wiring_placeholders(evidence: Evidence) -> dict[str, str]:
    """Return the values for a finding about a library that was not loaded from the environment.

    `variable` is the name of the search path, and `library_advice` says how to load the right copy.
    """
    variable = "PATH" if system_of(evidence.host.platform) == "win" else "LD_LIBRARY_PATH"
    if is_wiring_off(evidence):
        advice = "Unset the environment variable TFENV_NO_WIRING, so that TensorFlow finds its own libraries."
        return {"variable": variable, "library_advice": advice}
    command = evidence.placeholders["repair"]
    if evidence.environment is None:
        command += " --apply"
    advice = f"Run `{command}`. It makes TensorFlow load the environment's own libraries."
    return {"variable": variable, "library_advice": advice}
