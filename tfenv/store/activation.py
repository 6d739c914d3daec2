"""The variables that put an environment first for a command or a shell."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

_ACTIVATION = ("PYTHONHOME", "VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT", "CONDA_PREFIX", "CONDA_DEFAULT_ENV")


def program_dirs(prefix: Path) -> list[Path]:
    if sys.platform != "win32":
        return [prefix / "bin"]
    if (prefix / "pyvenv.cfg").exists():
        return [prefix / "Scripts"]
    return [prefix, prefix / "Library" / "bin", prefix / "Scripts"]


def activated(prefix: Path, variables: Mapping[str, str]) -> dict[str, str]:
    result = {name: value for name, value in variables.items() if name not in _ACTIVATION}
    result["PATH"] = os.pathsep.join((*map(str, program_dirs(prefix)), variables.get("PATH") or os.defpath))
    if (prefix / "pyvenv.cfg").exists():
        return {**result, "VIRTUAL_ENV": str(prefix)}
    return {**result, "CONDA_PREFIX": str(prefix), "CONDA_DEFAULT_ENV": prefix.name}
