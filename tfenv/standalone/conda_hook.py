"""This module makes Python find the programs, modules and data of this environment's conda packages.

It does what `conda activate` would, and runs no shell script. TFENV_NO_WIRING=1 keeps only the modules.

tfenv copies it into site-packages as `_tfenv_conda.py`, beside a `.pth` file that calls `apply` as Python
starts. `tfenv run` and `tfenv shell` use it too. It runs on Python 3.6 and later, with the standard library
alone.
"""

import json
import os
import site
import sys

TYPE_CHECKING = False  # importing `typing` would slow down every start of Python
if TYPE_CHECKING:
    from typing import Any, Dict, List, Mapping, Optional

SETTINGS_FILE = ".tfenv/conda-packages.json"  # this and every path in it are relative to the environment
SETTINGS_FORMAT = 1


def apply(path_to_prefix: str) -> None:
    """Set this process up. `path_to_prefix` leads from site-packages to the environment's folder."""
    prefix = _join(os.path.dirname(os.path.abspath(__file__)), path_to_prefix)
    settings = read_settings(prefix)
    if settings is None:
        _warn("cannot read {}".format(_join(prefix, SETTINGS_FILE)))
        return
    for folder in settings["module_dirs"]:
        site.addsitedir(_join(prefix, folder))  # this runs the `.pth` files of conda's packages
    if os.environ.get("TFENV_NO_WIRING", "") not in ("", "0"):
        return

    folders = find_program_dirs(prefix, settings)
    current_folders = os.environ.get("PATH", os.defpath).split(os.pathsep)
    other_folders = [folder for folder in current_folders if folder not in folders]
    os.environ["PATH"] = os.pathsep.join(folders + other_folders)
    os.environ.update(choose_variables(prefix, settings, os.environ))
    for library in settings["libraries"]:
        _load_library(_join(prefix, library))
    if sys.platform == "win32" and hasattr(os, "add_dll_directory"):
        for folder in folders:  # from Python 3.8, an extension module's DLLs are not looked for on PATH
            if os.path.isdir(folder):
                os.add_dll_directory(folder)


def read_settings(prefix: str) -> "Optional[Dict[str, Any]]":
    """Return the settings of the environment at this prefix, or None if it has none that can be read."""
    settings = _read_json_object(_join(prefix, SETTINGS_FILE))
    return settings if settings.get("format") == SETTINGS_FORMAT else None


def find_program_dirs(prefix: str, settings: "Mapping[str, Any]") -> "List[str]":
    """Return the folders that go first on PATH."""
    return [_join(prefix, folder) for folder in settings["program_dirs"]]


def choose_variables(
    prefix: str, settings: "Mapping[str, Any]", current: "Mapping[str, str]"
) -> "Dict[str, str]":
    """Return the variables to set. One that the user has set stays, unless it is another environment's."""
    chosen = {}
    for name, value in _read_declared_variables(_join(prefix, settings["variables_dir"])).items():
        if name not in current:
            chosen[name] = value
    for name, relative_path in settings["path_variables"].items():
        path = _join(prefix, relative_path)
        is_users = name in current and not _is_in_conda_environment(current[name])
        if os.path.exists(path) and not is_users:
            chosen[name] = path
    return chosen


def _load_library(path: str) -> None:
    """Load a library if the environment has it. Later requests for its name then get this copy."""
    if not os.path.exists(path):
        return
    try:
        import ctypes  # slow to import, and only Linux has such libraries

        ctypes.CDLL(path)
    except (ImportError, OSError) as error:
        _warn("cannot load {}: {}".format(path, error))


def _warn(problem: str) -> None:
    if sys.stderr is not None:  # pythonw.exe has none
        sys.stderr.write("tfenv: {}. Run `tfenv repair`.\n".format(problem))


def _read_declared_variables(folder: str) -> "Dict[str, str]":
    """Return the variables that packages declare in JSON files. A damaged file declares none."""
    variables: "Dict[str, str]" = {}
    if not os.path.isdir(folder):
        return variables
    for file_name in sorted(os.listdir(folder)):
        declared = _read_json_object(os.path.join(folder, file_name))
        variables.update({name: str(value) for name, value in declared.items()})
    return variables


def _read_json_object(path: str) -> "Dict[str, Any]":
    try:
        with open(path, encoding="utf-8") as file:
            content = json.load(file)
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def _is_in_conda_environment(path: str) -> bool:
    """Tell whether a path lies in a conda environment, whose data may be for another version."""
    parent = os.path.dirname(path)
    if parent == path:
        return False
    return os.path.isdir(os.path.join(parent, "conda-meta")) or _is_in_conda_environment(parent)


def _join(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))
