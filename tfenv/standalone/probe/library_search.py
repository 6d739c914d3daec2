"""This module works out where the system's loader would find a library, without asking it to load one.

Asking through ctypes would not do: in conda it searches the environment's `lib`, and TensorFlow may not.
"""

import functools
import os
import re
import sys
from typing import Iterable, List, NamedTuple, Optional

from .binaries import DT_RPATH, DT_RUNPATH, read_run_path
from .paths import WINDOWS, find_module_file, folders_in_variable, glob_in, site_folders

DRIVER_LIBRARY = "nvcuda.dll" if WINDOWS else "libcuda.so.1"

# The path in a line of `ldconfig -p`, such as "libcuda.so.1 (libc6,x86-64) => /usr/lib/libcuda.so.1".
_LDCONFIG_PATH = rb" => (/.*)"
_32_BIT_FOLDER = "i386|lib32"


class Location(NamedTuple):
    """A file or a folder, and the rule of a search that leads to it."""

    path: str
    found_by: str  # such as "run-path", "search-path" or "system"


def locations(paths: Iterable[str], found_by: str) -> List[Location]:
    """Label each path with the rule that leads to it."""
    return [Location(path, found_by) for path in paths]


def tensorflow_search_order() -> List[Location]:
    """Return the folders that the loader searches when TensorFlow asks it for a CUDA library."""
    package_file = find_module_file("tensorflow")
    if package_file is None:
        return search_order(None)
    site = os.path.dirname(os.path.dirname(package_file))
    frameworks = glob_in(site, "tensorflow*/libtensorflow_framework.so*")
    return search_order(frameworks[0] if frameworks else None)


def search_order(caller: Optional[str]) -> List[Location]:
    """Return the folders that the loader searches when the file `caller` asks it for a library.

    Linux's own folders come last, and are not listed here: `reachable_copies` adds their files.
    """
    if WINDOWS:
        return _windows_search_order()
    search_path = locations(folders_in_variable("LD_LIBRARY_PATH"), "search-path")
    # A RUNPATH comes after LD_LIBRARY_PATH. An RPATH comes before it, but counts only if there is no RUNPATH.
    runpath = read_run_path(caller, DT_RUNPATH) if caller else []
    if runpath:
        return search_path + locations(runpath, "run-path")
    rpath = read_run_path(caller, DT_RPATH) if caller else []
    rpath += read_run_path(os.path.realpath(sys.executable), DT_RPATH)
    return locations(rpath, "run-path") + search_path


def _windows_search_order() -> List[Location]:
    program_folder = os.path.dirname(getattr(sys, "_base_executable", sys.executable))
    windows_folder = os.environ.get("SYSTEMROOT", r"C:\Windows")
    return [
        Location(program_folder, "run-path"),
        Location(os.path.join(windows_folder, "System32"), "system"),
        Location(windows_folder, "system"),
        Location(os.getcwd(), "search-path"),
        *locations(folders_in_variable("PATH"), "search-path"),
    ]


def reachable_copies(name: str, folders: List[Location]) -> List[Location]:
    """Return each file of this name that the loader can reach, with the one that it would take first."""
    copies = []
    for folder in folders:
        path = os.path.join(folder.path, name)
        if os.path.isfile(path):
            copies.append(Location(path, folder.found_by))
    if not WINDOWS:
        copies += locations(_linux_system_copies(name), "system")
    return copies


def _linux_system_copies(name: str) -> List[str]:
    """Return the system's own copies of a library, in the order in which the loader prefers them."""
    paths = [path for path in _read_loader_cache() if os.path.basename(path) == name]
    for folder in ("lib64", "lib/*-linux-gnu", "lib"):
        paths += glob_in("/usr", folder + "/" + name)
    return [path for path in paths if os.path.isfile(path) and not re.search(_32_BIT_FOLDER, path)]


@functools.lru_cache(maxsize=None)
def _read_loader_cache() -> List[str]:
    """Return the files in the loader's cache. Of two with the same name, the loader takes the first."""
    import subprocess  # slow to import, and needed only with CUDA

    try:
        listing = subprocess.check_output(["/sbin/ldconfig", "-p"], stdin=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return []
    return [os.fsdecode(path) for path in re.findall(_LDCONFIG_PATH, listing)]


def installed_copies(name: str) -> List[str]:
    """Return the files of this name in the places where installers put CUDA, reachable or not."""
    paths = glob_in(sys.prefix, "lib/" + name)
    paths += glob_in(sys.prefix, "Library/bin/" + name)
    paths += glob_in("/usr/local", "cuda*/lib64/" + name)
    wheel_folders = "nvidia/*/bin/" if WINDOWS else "nvidia/*/lib/"
    for site in site_folders():
        paths += glob_in(site, wheel_folders + name)
    paths += glob_in(os.environ.get("PROGRAMFILES", "/"), "NVIDIA GPU Computing Toolkit/CUDA/*/bin/" + name)
    return [os.path.normpath(path) for path in paths]
