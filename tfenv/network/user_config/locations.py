"""This module knows the folders where tools keep their configuration."""

import os
import sys
from pathlib import Path

from tfenv.network.user_config.values import as_paths


def user_home() -> Path:
    """Return the user's home folder. Unlike `Path.home`, this never raises."""
    (home,) = as_paths("~")
    return home


def user_config_dir() -> Path:
    """Return the folder that holds the user's own configuration."""
    variable = "APPDATA" if sys.platform == "win32" else "XDG_CONFIG_HOME"
    chosen = as_paths(os.environ.get(variable))
    return chosen[0] if chosen else user_home() / ".config"


def system_config_dirs() -> tuple[Path, ...]:
    """Return the folders that hold the whole machine's configuration, weakest first."""
    if sys.platform == "win32":
        return as_paths(os.environ.get("PROGRAMDATA", "C:/ProgramData"))
    strongest_first = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    return as_paths(*reversed(strongest_first))


def is_readable_file(path: Path) -> bool:
    """Tell whether a file exists and is open to this account, as another account's may not be."""
    return os.access(path, os.R_OK) and path.is_file()
