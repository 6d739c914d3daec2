"""This module gives the files that make Python find the conda packages that the user asked for.

An environment with no such package gets none of these files. Every path here is relative to the
environment, so the files depend on no machine and no prefix.
"""

import json
import posixpath
from pathlib import Path, PurePosixPath

from tfenv import standalone
from tfenv.platforms import WINDOWS, get_platform, system_of
from tfenv.standalone.conda_hook import SETTINGS_FILE, SETTINGS_FORMAT
from tfenv.store.activation import conda_prefix_in
from tfenv.target import Target
from tfenv.wiring.recipe import conda_libraries, conda_variables

_HOOK_MODULE = "_tfenv_conda"
_PTH_HEADING = "# Written by tfenv: this environment's conda packages, with no activation."
# The folders that `conda activate` puts on PATH, in its order.
_WINDOWS_PROGRAM_FOLDERS = (".", "Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin")


def conda_hook_files(target: Target) -> dict[str, bytes]:
    """Return each file's content by its path. The `.pth` file, which switches the others on, is last."""
    site_packages = "Lib/site-packages" if _is_windows(target) else f"lib/python{target.python}/site-packages"
    conda_root = _conda_root(target)
    # A virtual environment does not see its base Python's modules. They go last, so that a wheel wins.
    module_dirs = [str(conda_root / site_packages)] if target.backend == "pip" else []
    settings = {
        "format": SETTINGS_FORMAT,
        "program_dirs": list_program_dirs(target),
        "module_dirs": module_dirs,
        "path_variables": list_path_variables(target),
        "libraries": [str(conda_root / path) for path in conda_libraries(system_of(target.platform))],
        "variables_dir": str(conda_root / "etc/conda/env_vars.d"),
    }

    path_to_prefix = posixpath.relpath("/", start=f"/{site_packages}")
    # A folder has a line of its own too, since an editor that reads this file does not run it.
    pth_lines = [_PTH_HEADING, *(f"{path_to_prefix}/{folder}" for folder in module_dirs)]
    pth_lines.append(f'import {_HOOK_MODULE}; {_HOOK_MODULE}.apply("{path_to_prefix}")\n')
    return {
        SETTINGS_FILE: json.dumps(settings, indent=1).encode(),
        f"{site_packages}/{_HOOK_MODULE}.py": (standalone.FOLDER / "conda_hook.py").read_bytes(),
        f"{site_packages}/{_HOOK_MODULE}.pth": "\n".join(pth_lines).encode(),
    }


def list_program_dirs(target: Target) -> list[str]:
    """Return the folders for PATH. A virtual environment's own comes first, so that its `python` wins."""
    scripts_folder = get_platform(target.platform).system.scripts_folder
    conda_folders = _WINDOWS_PROGRAM_FOLDERS if _is_windows(target) else (scripts_folder,)
    folders = [scripts_folder] if target.backend == "pip" else []
    return folders + [str(_conda_root(target) / folder) for folder in conda_folders]


def list_path_variables(target: Target) -> dict[str, str]:
    """Return the path for each variable such as GDAL_DATA. The variable is set only if its path exists."""
    native_root = _conda_root(target) / "Library" if _is_windows(target) else _conda_root(target)
    return {name: str(native_root / path) for name, path in conda_variables().items()}


def _conda_root(target: Target) -> PurePosixPath:
    return PurePosixPath(conda_prefix_in(Path(), target.backend).as_posix())


def _is_windows(target: Target) -> bool:
    return get_platform(target.platform).system == WINDOWS
