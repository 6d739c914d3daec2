"""Finds modules, files and folders as this interpreter sees them."""

import os
import sys
from typing import List, Optional


def origin_of(name: str) -> Optional[str]:
    """The file that importing this module would run, found without running it or its parents."""
    from importlib.machinery import PathFinder

    spec, folders = None, None
    for part in name.split("."):
        spec = PathFinder.find_spec(part, folders)
        if spec is None:
            return None
        folders = list(
            getattr(spec.submodule_search_locations, "_path", spec.submodule_search_locations or ())
        )
    origin = spec.origin if spec and spec.has_location else next(iter(folders or ()), None)
    return origin and os.path.abspath(origin)


def matching(folder: str, pattern: str) -> List[str]:
    import glob

    return sorted(glob.glob(os.path.join(glob.escape(folder), pattern)))


def unique(items: List[str]) -> List[str]:
    return sorted(set(items), key=items.index)


def site_folders() -> List[str]:
    return [it for it in sys.path if os.path.basename(it) in ("site-packages", "dist-packages")]


def variable_folders(name: str) -> List[str]:
    value = os.environ.get(name)
    return [os.path.abspath(it.strip('"')) for it in value.split(os.pathsep)] if value else []
