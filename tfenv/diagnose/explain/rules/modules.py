"""This module explains a module or a system library that is not installed, or that a user's file hides."""

import re
from pathlib import PurePosixPath

from tfenv.diagnose.explain.rules.add_ons import is_tied_add_on, list_requirements_for
from tfenv.diagnose.explain.rules.advice import spell_install
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.failed_names import find_missing_member, find_missing_module
from tfenv.diagnose.explain.rules.other_packages import blame_release, find_file_of_module
from tfenv.diagnose.explain.rules.versions import PAIRED_LIBRARIES, Setup
from tfenv.diagnose.explain.structure.model import Failure
from tfenv.diagnose.packages.import_recipe import apt_packages_for, find_missing_library
from tfenv.matrix.code_habits import is_word_of_own_modules
from tfenv.matrix.import_names import (
    is_known_package,
    is_standard_module,
    load_import_names,
    package_for_import,
    why_not_installable,
)
from tfenv.matrix.name_changes import last_versions_with
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import normalize_name
from tfenv.util.words import find_nearest_name

_NOT_A_PACKAGE = r"no module named ... '(?P<module>\w{1,99})' is not a package"
_HALF_IMPORTED = r"partially initialized module '(?P<module>\w{1,99})'"
_REQUEST = re.compile(
    r"(?:requires|[Pp]lease install|pip install|[Cc]an't import|(?:[Cc]annot|Could not) import) "
    r"(?:the )?'?(?P<name>[A-Za-z][\w.-]{1,60})"
)
_SIMILARITY_OF_TYPING_MISTAKE = 0.95
_CUDA_LIBRARY = re.compile(r"lib(?:cu(?!rl|ps)|nv|nccl)")
_ADD_ON_PREFIXES = ("keras_", "tensorflow_")  # a project rarely gives its own module such a name


def explain_shadowed_module(error: Failure, setup: Setup) -> Cause | None:
    """Return the cause if one of the user's files has the name of a package that the program needs."""
    not_a_package = error.find(_NOT_A_PACKAGE)
    if not_a_package:
        return Cause("module-shadowed/likely", {"name": not_a_package["module"]})
    half_imported = error.find(_HALF_IMPORTED)
    module = half_imported["module"] if half_imported else find_missing_member(error)[0]
    imports_itself = any(
        frame.is_import_statement
        and frame.source.split()[1] == module
        and frame.file.endswith(f"{module}.py")
        for frame in error.frames
    )
    if not (imports_itself or package_for_import(module) or is_standard_module(module)):
        return None
    for frame in filter(None, (*error.frames, find_file_of_module(error))):
        if frame.is_users_code and PurePosixPath(frame.file).name == f"{module}.py":
            return Cause("module-shadowed/folder", {"path": frame.file, "name": module})
    if half_imported and not error.frames:
        return Cause("module-shadowed/likely", {"name": module})
    return None


def explain_missing_module(error: Failure, setup: Setup) -> Cause | None:
    """Return the cause if a package is not installed or lacks a module, or if the module is the project's."""
    module = find_missing_module(error)
    if not module or is_standard_module(module) or module.startswith("_"):
        return None
    top_module = module.partition(".")[0]
    frame = error.innermost_frame
    importer = frame.top_module if frame else ""
    if not error.says("no module named '"):
        module = top_module  # Python 2 starts the name with the first part that it could not find
    package = package_for_import(module)
    if is_word_of_own_modules(top_module) and not importer:
        package = None

    is_part_of_package = package and package == package_for_import(top_module)
    if module != top_module and (
        is_part_of_package or importer == top_module or module.startswith(_ADD_ON_PREFIXES)
    ):
        owner = setup.owner_of(module)
        return None if owner in PAIRED_LIBRARIES else blame_release(owner, module, error, setup)
    if package:
        return _report_package(package, module, setup)
    return _explain_unknown_module(module, error, setup)


def explain_requested_package(error: Failure, setup: Setup) -> Cause | None:
    """Return the cause if a package says that it needs another, as in "`load_weights` requires h5py"."""
    if error.kind not in ("ImportError", "ModuleNotFoundError") and not error.says("can(?:not|'t) import"):
        return None
    for match in _REQUEST.finditer(error.message):
        package = package_for_import(match["name"]) or normalize_name(match["name"].rstrip("."))
        if is_known_package(package) and package not in PAIRED_LIBRARIES:
            return _report_package(package, match["name"].rstrip("."), setup)
    return None


def explain_missing_library(error: Failure, setup: Setup) -> Cause | None:
    """Return the cause if a package needs a library of the system that is not one of NVIDIA's."""
    library = find_missing_library(error.message)
    if library is None or _CUDA_LIBRARY.match(library) or not library.startswith(("lib", "the ")):
        return None
    apt_packages = apt_packages_for(error.message)
    advice = f"On Debian or Ubuntu, run `sudo apt install {apt_packages}`." if apt_packages else ""
    frame = error.innermost_frame
    subject = setup.owner_of(frame.module) if frame and frame.module else ""
    return Cause("system-library-missing", {"subject": subject, "library": library, "advice": advice})


def _report_package(package: str, module: str, setup: Setup) -> Cause:
    finding_id = "tensorflow-missing" if package == "tensorflow" else "import-missing"
    last_versions = last_versions_with(module)
    if last_versions:
        return Cause(
            "import-missing", {"module": module, "advice": f"Run {spell_install(setup, last_versions)}."}
        )
    if setup.installation and setup.version_of(package):
        interpreter = quote_command([setup.installation.python])
        return Cause(f"{finding_id}/other-python", {"package": package, "interpreter": interpreter})
    if package == "tensorflow":
        return Cause("tensorflow-missing/log")
    advice = f"Run {spell_install(setup, *list_requirements_for(package, setup))}."
    if is_tied_add_on(package) and not setup.tensorflow:
        advice += " Its version must fit your TensorFlow. tfenv sees to that, and pip does not."
    return Cause("import-missing", {"module": module, "advice": advice}, package=package)


def _explain_unknown_module(module: str, error: Failure, setup: Setup) -> Cause:
    """Tell a file of the project from a package that tfenv does not know, by its name and its place."""
    top_module = module.partition(".")[0]
    frame = error.innermost_frame
    is_needed_by_package = bool(frame and frame.module)
    if (
        frame
        and frame.file.endswith("__init__.py")
        and ("_" in module or not module.islower())
        and "." not in module
    ):
        return Cause("python-mismatch/relative-import", {"module": module})
    if not is_needed_by_package and _is_named_like_own_module(module, error):
        return Cause("not-environment/own-module", {"module": module})
    reason = why_not_installable(module)
    if reason:
        return Cause(
            "import-missing", {"module": module, "advice": f"{reason} pip cannot install it by that name."}
        )
    nearest = find_nearest_name(top_module, load_import_names(), similarity=_SIMILARITY_OF_TYPING_MISTAKE)
    if nearest and not is_needed_by_package:
        return Cause("not-environment/mistyped", {"name": f"`{top_module}`", "nearest": nearest})
    values = {"module": module, "command": spell_install(setup, "PACKAGE")}
    return Cause("import-missing/unknown", values, package=normalize_name(top_module))


def _is_named_like_own_module(module: str, error: Failure) -> bool:
    top_module, dot, _ = module.partition(".")
    if why_not_installable(module) and not is_word_of_own_modules(top_module):
        return False
    folders = {part.lower() for frame in error.frames for part in re.split(r"[/-]", frame.file)}
    has_usual_word = any(map(is_word_of_own_modules, top_module.split("_")))
    # With a dot, Python has found the first part. Few packages have capitals in their module's name.
    return bool(dot) or has_usual_word or top_module.lower() in folders or not top_module.islower()
