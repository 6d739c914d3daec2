"""Where the system's loader looks for a library, and which libraries this process has loaded."""

import contextlib
import functools
import os
import re
import sys
from typing import Any, List, Optional, Tuple

from .binaries import run_paths
from .paths import matching, origin_of, site_folders, variable_folders

WINDOWS = os.name == "nt"
DRIVER_LIBRARY = "nvcuda.dll" if WINDOWS else "libcuda.so.1"

_NVIDIA_FILE = (
    r"(lib)?(nvcuda|cuda\.|cudart|cublas|cufft|curand|cusolver|cusparse|cudnn|cupti|nvrtc|nvjitlink|nccl)"
)


def tensorflow_loader() -> Optional[str]:
    """The file of TensorFlow's that asks for the CUDA libraries."""
    origin = origin_of("tensorflow")
    site = os.path.dirname(os.path.dirname(origin or ""))
    return next(iter(matching(site, "tensorflow*/libtensorflow_framework.so*")), None) if origin else None


def search_order(caller: Optional[str]) -> List[Tuple[str, str]]:
    """The folders that the system searches when this file asks for a library, and why each.

    Asking through ctypes would not do: in conda it searches the environment's `lib`, and TensorFlow
    may not.
    """
    if WINDOWS:
        root = os.environ.get("SYSTEMROOT", r"C:\Windows")
        program = os.path.dirname(getattr(sys, "_base_executable", sys.executable))
        order = [(program, "run-path"), (os.path.join(root, "System32"), "system"), (root, "system")]
        return order + [(it, "search-path") for it in [os.getcwd(), *variable_folders("PATH")]]
    early, late = run_paths(caller) if caller else ([], [])
    early = [] if late else early + run_paths(os.path.realpath(sys.executable))[0]
    order = [(it, "run-path") for it in early]
    order += [(it, "search-path") for it in variable_folders("LD_LIBRARY_PATH")]
    return order + [(it, "run-path") for it in late]


def system_copies(name: str) -> List[str]:
    """Return the system's own copies of a library, in the order in which the loader prefers them."""
    if WINDOWS:
        return []
    paths = [path for path in loader_cache() if os.path.basename(path) == name]
    for folder in ("lib64", "lib/*-linux-gnu", "lib"):
        paths += matching("/usr", folder + "/" + name)
    return [path for path in paths if os.path.isfile(path) and not re.search("i386|lib32", path)]


@functools.lru_cache(maxsize=None)
def loader_cache() -> List[str]:
    """Return the files in the loader's cache. Of two with the same name, the loader takes the first."""
    import subprocess

    try:
        listing = subprocess.check_output(["/sbin/ldconfig", "-p"], stdin=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return []
    return [os.fsdecode(path) for path in re.findall(rb" => (/.*)", listing)]


def reachable_copies(name: str, order: List[Tuple[str, str]]) -> List[Tuple[str, str]]:
    paths = [(os.path.join(folder, name), how) for folder, how in order]
    return [it for it in paths if os.path.isfile(it[0])] + [(it, "system") for it in system_copies(name)]


def installed_copies(name: str) -> List[str]:
    patterns = [(sys.prefix, "lib"), (sys.prefix, "Library/bin"), ("/usr/local", "cuda*/lib64")]
    patterns += [(site, "nvidia/*/" + ("bin" if WINDOWS else "lib")) for site in site_folders()]
    patterns.append((os.environ.get("PROGRAMFILES", "/"), "NVIDIA GPU Computing Toolkit/CUDA/*/bin"))
    return [os.path.normpath(it) for root, folder in patterns for it in matching(root, folder + "/" + name)]


def mapped_files() -> List[str]:
    """NVIDIA's libraries in this process."""
    paths = []
    if sys.platform == "win32":
        import ctypes

        modules, size = (ctypes.c_void_p * 4096)(), ctypes.c_ulong()
        kernel, name = ctypes.windll.kernel32, ctypes.create_unicode_buffer(32768)
        kernel.K32EnumProcessModules(ctypes.c_void_p(-1), modules, ctypes.sizeof(modules), ctypes.byref(size))
        for module in filter(None, modules):
            if kernel.GetModuleFileNameW(ctypes.c_void_p(module), name, len(name)):
                paths.append(name.value)
    else:
        with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as maps:
            paths = [os.fsdecode(it) for it in re.findall(rb" (/.*\.so(?:\.\d+)*)$", maps.read(), re.M)]
    return sorted({it for it in paths if re.match(_NVIDIA_FILE, os.path.basename(it), re.I)})


def already_loaded(name: str) -> List[str]:
    pattern = re.escape(name) + r"(\.\d+)*$"
    return [it for it in mapped_files() if re.match(pattern, os.path.basename(it), re.I)]


def load_library(path: str) -> Any:
    import ctypes

    if sys.platform == "win32" and sys.version_info >= (3, 8):
        return ctypes.CDLL(path, winmode=8)  # as TensorFlow does: what it links to may be on PATH
    return ctypes.CDLL(path)
