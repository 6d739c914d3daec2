"""This module finds modules, files and folders as this interpreter sees them."""

import os
import sys
from importlib.machinery import PathFinder
from typing import List, Optional

WINDOWS = os.name == "nt"


def find_module_file(name: str) -> Optional[str]:
    """Return the file that importing a module would run, without running it or its parent packages.

    A namespace package has no file, so its first folder is returned.
    """
    folders = None  # stands for `sys.path`
    for part in name.split("."):
        spec = PathFinder.find_spec(part, folders)
        if spec is None:
            return None
        locations = spec.submodule_search_locations
        # A namespace package keeps its folders in `_path`. Reading them publicly needs its parent imported.
        folders = list(getattr(locations, "_path", locations or ()))
    if spec and spec.has_location and spec.origin:
        return os.path.abspath(spec.origin)
    return os.path.abspath(folders[0]) if folders else None


def glob_in(folder: str, pattern: str) -> List[str]:
    """Return the sorted paths that match a pattern. The folder's own name is never taken for a pattern."""
    import glob  # most of the probe's processes start faster without it

    return sorted(glob.glob(os.path.join(glob.escape(folder), pattern)))


def site_folders() -> List[str]:
    """Return the folders on `sys.path` that hold installed packages."""
    return [folder for folder in sys.path if os.path.basename(folder) in ("site-packages", "dist-packages")]


def folders_in_variable(name: str) -> List[str]:
    """Return the folders that a variable such as PATH lists."""
    value = os.environ.get(name)
    if not value:
        return []
    return [os.path.abspath(folder.strip('"')) for folder in value.split(os.pathsep)]
