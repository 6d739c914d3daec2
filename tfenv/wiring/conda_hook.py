"""This module gives the files that make Python find the conda packages that the user asked for.

An environment with no such package gets none of these files.
"""

import json
import posixpath
from pathlib import Path, PurePosixPath

from tfenv import standalone
from tfenv.platforms import WINDOWS, get_platform, site_packages_in
from tfenv.standalone.conda_hook import SETTINGS_FILE, SETTINGS_FORMAT
from tfenv.store.activation import conda_prefix_in
from tfenv.target import Target
from tfenv.wiring.recipe import conda_variables

_HOOK_MODULE = "_tfenv_conda"
_PTH_HEADING = "# Written by tfenv: this environment's conda packages, with no activation."
# The folders that `conda activate` puts on PATH, in its order.
_WINDOWS_PROGRAM_FOLDERS = (".", "Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin")


def conda_hook_files(prefix: Path, target: Target) -> dict[Path, bytes]:
    """Return each file with its content. The `.pth` file, which switches the others on, is last."""
    site_packages = site_packages_in(Path(), target.python).as_posix()
    conda_root = PurePosixPath(conda_prefix_in(Path(), target.backend).as_posix())
    # A virtual environment does not see its base Python's modules. They go last, so that a wheel wins.
    module_dirs = [str(conda_root / site_packages)] if target.backend == "pip" else []
    settings = {
        "format": SETTINGS_FORMAT,
        "program_dirs": _list_program_dirs(conda_root, target),
        "module_dirs": module_dirs,
        "path_variables": _find_path_variables(prefix, conda_root, target),
        "variables": _read_declared_variables(prefix / conda_root),
    }

    path_to_prefix = posixpath.relpath("/", start=f"/{site_packages}")
    # A folder has a line of its own too, since an editor that reads this file does not run it.
    pth_lines = [_PTH_HEADING, *(f"{path_to_prefix}/{folder}" for folder in module_dirs)]
    pth_lines.append(f'import {_HOOK_MODULE}; {_HOOK_MODULE}.apply("{path_to_prefix}")\n')
    return {
        prefix / SETTINGS_FILE: json.dumps(settings, indent=1).encode(),
        prefix / site_packages / f"{_HOOK_MODULE}.py": (standalone.FOLDER / "conda_hook.py").read_bytes(),
        prefix / site_packages / f"{_HOOK_MODULE}.pth": "\n".join(pth_lines).encode(),
    }


def _list_program_dirs(conda_root: PurePosixPath, target: Target) -> list[str]:
    """Return the folders for PATH. A virtual environment's own comes first, so that its `python` wins."""
    system = get_platform(target.platform).system
    conda_folders = _WINDOWS_PROGRAM_FOLDERS if system == WINDOWS else (system.scripts_folder,)
    folders = [system.scripts_folder] if target.backend == "pip" else []
    return folders + [str(conda_root / folder) for folder in conda_folders]


def _find_path_variables(prefix: Path, conda_root: PurePosixPath, target: Target) -> dict[str, str]:
    """Return each variable of the recipe whose file or folder is in this environment, with that path."""
    is_windows = get_platform(target.platform).system == WINDOWS
    native_root = conda_root / "Library" if is_windows else conda_root
    paths = {name: native_root / path for name, path in conda_variables().items()}
    return {name: str(path) for name, path in paths.items() if (prefix / path).exists()}


def _read_declared_variables(conda_prefix: Path) -> dict[str, str]:
    """Return the variables that packages declare in `etc/conda/env_vars.d`. A damaged file declares none."""
    variables: dict[str, str] = {}
    for path in sorted(conda_prefix.glob("etc/conda/env_vars.d/*")):
        try:
            declared = json.loads(path.read_bytes())
        except (OSError, ValueError):
            continue
        if isinstance(declared, dict):
            variables |= {name: str(value) for name, value in declared.items()}
    return variables
