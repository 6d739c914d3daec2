"""This module computes the environment variables that activate an environment for a command or a shell."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from tfenv.platforms import META_FOLDER, is_virtual_environment, meta_dir_in, scripts_dir_in
from tfenv.standalone import conda_hook

UV_CONSTRAINT = "UV_CONSTRAINT"  # uv's list of constraints files, with a space between them

_CONSTRAINTS_NAME = "constraints.txt"
# These would point at whichever environment was active before.
_STALE_VARIABLES = (
    "PYTHONHOME",
    "VIRTUAL_ENV",
    "VIRTUAL_ENV_PROMPT",
    "CONDA_PREFIX",
    "CONDA_DEFAULT_ENV",
    UV_CONSTRAINT,
)


def conda_prefix_in(prefix: Path, backend: str) -> Path:
    """Return the folder of an environment's conda packages. A virtual environment keeps them inside it."""
    return meta_dir_in(prefix) / "python" if backend == "pip" else prefix


def constraints_file_in(prefix: Path) -> Path:
    """Return the file of the versions that a later `pip install` must keep."""
    return meta_dir_in(prefix) / _CONSTRAINTS_NAME


def program_dirs(prefix: Path) -> list[Path]:
    """Return the folders that an environment adds to PATH."""
    conda_settings = conda_hook.read_settings(str(prefix))
    if conda_settings:
        return [Path(folder) for folder in conda_hook.find_program_dirs(str(prefix), conda_settings)]
    if sys.platform == "win32" and not is_virtual_environment(prefix):
        return [prefix, prefix / "Library" / "bin", scripts_dir_in(prefix)]
    return [scripts_dir_in(prefix)]


def make_activated_variables(prefix: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """Return a copy of the variables in which the environment at this prefix is active."""
    result = {name: value for name, value in variables.items() if name not in _STALE_VARIABLES}

    search_path = [str(folder) for folder in program_dirs(prefix)]
    search_path.append(variables.get("PATH") or os.defpath)
    result["PATH"] = os.pathsep.join(search_path)

    if is_virtual_environment(prefix):
        result["VIRTUAL_ENV"] = str(prefix)
    else:
        result["CONDA_PREFIX"] = str(prefix)
        result["CONDA_DEFAULT_ENV"] = prefix.name

    uv_constraints = _list_uv_constraints(prefix, variables)
    if uv_constraints:
        result[UV_CONSTRAINT] = " ".join(uv_constraints)
    conda_settings = conda_hook.read_settings(str(prefix))
    if conda_settings:
        result |= conda_hook.choose_variables(str(prefix), conda_settings, variables)
    return result


def with_interpreter(words: Sequence[str], python: Path) -> list[str]:
    """Return the user's command, with this Python before a `.py` file or in place of no command."""
    if not words or words[0].endswith(".py"):
        return [str(python), *words]
    return list(words)


def _list_uv_constraints(prefix: Path, variables: Mapping[str, str]) -> list[str]:
    """Return the user's own constraints files and this environment's, without another environment's.

    uv reads no settings from an environment, as pip does, so only this variable can lead it to the file.
    """
    inherited = variables.get(UV_CONSTRAINT, "").split()
    files = [file for file in inherited if Path(file).parts[-2:] != (META_FOLDER, _CONSTRAINTS_NAME)]
    own_file = constraints_file_in(prefix).absolute()
    if own_file.is_file():
        # uv would split a path at its spaces, and a URL has none.
        files.append(own_file.as_uri() if " " in str(own_file) else str(own_file))
    return files
