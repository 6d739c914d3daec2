"""This module blames the version of a package that has no table of names."""

import re

from tfenv.diagnose.explain.rules.add_ons import blame_add_on, is_tied_add_on, list_requirements_for
from tfenv.diagnose.explain.rules.advice import spell_command, spell_install
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.failed_keywords import find_refused_keyword
from tfenv.diagnose.explain.rules.failed_names import find_missing_member, list_names_in_code
from tfenv.diagnose.explain.rules.versions import PAIRED_LIBRARIES, Setup
from tfenv.diagnose.explain.structure.model import Failure, Frame
from tfenv.matrix.import_names import is_standard_module, package_for_import
from tfenv.matrix.name_changes import last_versions_with
from tfenv.matrix.names import library_of
from tfenv.util.requirement_lines import is_valid_name

# From Python 3.7, "cannot import name" ends with the file of the module.
_FILE_OF_MODULE = re.compile(r"(?:from|module) '[\w.]+' (?:\([^()\n]+\) )?\((?P<file>[^()\n]+\.py)\)")
_MISSING_ATTRIBUTE = re.compile(r"'(?!NoneType|\w*Tensor)(?:[A-Z]\w+|module)' object has no attribute")
_ERRORS_OF_OTHER_RELEASES = ("AttributeError", "TypeError", "ContextualVersionConflict")


def explain_other_release(error: Failure, setup: Setup) -> Cause | None:
    """Return the cause if a module lacks a member that the code uses, or a function lacks a keyword."""
    module, member = find_missing_member(error)
    keyword = find_refused_keyword(error)
    if not (member or keyword):
        return None
    module = module or _find_module_in_code(error)
    if library_of(module) in PAIRED_LIBRARIES or is_standard_module(module):
        return None
    name = f"{module}.{member}".strip(".") if member else f"{keyword}="
    file = find_file_of_module(error)
    if file and file.is_users_code:
        return Cause("not-environment/own-member", {"module": module})

    top_module = module.partition(".")[0]
    is_in_traceback = any(frame.top_module == top_module for frame in error.frames)
    if module and (file or is_in_traceback or package_for_import(name if member else module)):
        return blame_release(setup.owner_of(name if member else module), name, error, setup)
    if keyword or not (module and error.frames and error.frames[0].file):
        return Cause("dependency-outside-range/unknown-package", {"name": name})
    return Cause("not-environment/own-member", {"module": module})


def explain_error_in_package(error: Failure, setup: Setup) -> Cause | None:
    """Suspect the version of a package that failed as it was imported, or that misuses another's object."""
    frame = error.innermost_frame
    is_at_import = error.kind in _ERRORS_OF_OTHER_RELEASES and error.is_inside_import
    if (is_at_import or _MISSING_ATTRIBUTE.search(error.message)) and frame and frame.module:
        package = setup.owner_of(frame.module)
        if package not in PAIRED_LIBRARIES or is_at_import:
            return Cause("dependency-outside-range/likely", {"package": package}, package=package)
    return None


def blame_release(package: str, name: str, error: Failure, setup: Setup) -> Cause | None:
    """Report that the installed release of a package lacks a name, when no table says which has it."""
    if package == "protobuf":
        return Cause("protobuf-mismatch/other", package=package)
    if not is_valid_name(package):
        return None
    frame = error.innermost_frame
    if is_tied_add_on(package) and frame and frame.module and setup.owner_of(frame.module) == package:
        # An add-on that misses a part of itself has failed to build that part on this TensorFlow.
        return blame_add_on(package, setup, setup.tensorflows, is_certain=False)
    installed = setup.version_of(package)
    values = {"package": f"{package} {installed}" if installed else package, "name": name}
    return Cause(
        "dependency-outside-range/missing-name",
        {**values, "advice": _advise(package, name, setup)},
        package=package,
    )


def find_file_of_module(error: Failure) -> Frame | None:
    """Return the file that the error gives for the module that lacks a name, as a frame with no code."""
    match = _FILE_OF_MODULE.search(error.message)
    return Frame(match["file"].replace("\\", "/"), function="", source="") if match else None


def _find_module_in_code(error: Failure) -> str:
    """Return the module of the name that failed, from the line of code, if the error does not give it."""
    frame = error.innermost_frame
    if frame is None:
        return ""
    words = set(re.findall(r"\w+", error.message))
    for name in list_names_in_code(frame.source):
        parts = name.split(".")
        position = next((index for index in range(1, len(parts)) if parts[index] in words), None)
        if position and (package_for_import(name) or frame.is_import_statement):
            return ".".join(parts[:position])
    return ""


def _advise(package: str, name: str, setup: Setup) -> str:
    last_versions = last_versions_with(name)
    if last_versions:
        return f"Run {spell_install(setup, last_versions)}."
    installed = setup.version_of(package)
    if installed:
        older = spell_install(setup, f"{package}<{installed.public}")
        newer = spell_install(setup, f"{package}>{installed.public}")
        return f"If the code is older than the package, run {older}. If it is newer, run {newer}."
    limited = list_requirements_for(package, setup)
    if limited != [package]:
        return f"Run {spell_install(setup, *limited)}."
    upgrade = spell_command("python", "-m", "pip", "install", "--upgrade", package)
    return (
        f"If the code is new, run {upgrade}. "
        "If it is old, run `tfenv create --from . --as-of DATE` in its folder. "
        "For DATE, give a day on which it worked, such as 2021-06-30."
    )
