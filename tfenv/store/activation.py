"""This module computes the environment variables that activate an environment for a command or a shell."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from tfenv.platforms import is_virtual_environment, scripts_dir_in

# These would point at whichever environment was active before.
_STALE_VARIABLES = ("PYTHONHOME", "VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT", "CONDA_PREFIX", "CONDA_DEFAULT_ENV")


def program_dirs(prefix: Path) -> list[Path]:
    """Return the folders that an environment adds to PATH."""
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
    return result
