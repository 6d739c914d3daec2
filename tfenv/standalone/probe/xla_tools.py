"""This module finds the two tools that XLA needs to compile for an NVIDIA card: ptxas and libdevice.

A CUDA folder holds them as `bin/ptxas` and `nvvm/libdevice/libdevice.10.bc`.
"""

import contextlib
import os
import re
from typing import List, Optional, Tuple

from .library_search import Location, locations, tensorflow_search_order
from .paths import WINDOWS, folders_in_variable, glob_in, site_folders
from .state import JsonObject

# The flag and its value, which may be in quotes: --xla_gpu_cuda_data_dir="/my cuda"
_CUDA_FOLDER_FLAG = r"""--xla_gpu_cuda_data_dir=("(?:\\.|[^"\\])*"|'[^']*'|\S*)"""
# The version in the output of `ptxas --version`: "Cuda compilation tools, release 11.8, V11.8.89"
_PTXAS_VERSION = r"\bV(\d+(\.\d+)+)"


def find_xla_tools() -> Tuple[Optional[JsonObject], Optional[JsonObject]]:
    """Describe the ptxas and the libdevice that XLA would take. Each is None if there is none."""
    preferred = _preferred_cuda_folders()
    system_paths = folders_in_variable("CUDA_PATH") if WINDOWS else glob_in("/usr/local", "cuda*")
    system = locations(system_paths, "system")

    on_path = locations(folders_in_variable("PATH"), "path")
    ptxas = _find_ptxas(_subfolders(preferred, "bin") + on_path + _subfolders(system, "bin"))

    libdevice_folders = _subfolders(preferred + system, "nvvm", "libdevice")
    libdevice_folders.append(Location(os.getcwd(), "cwd"))
    return ptxas, _find_libdevice(libdevice_folders)


def _preferred_cuda_folders() -> List[Location]:
    """Return the CUDA folders that XLA tries before PATH and the system's."""
    folders = []
    chosen_folder = _folder_in_xla_flags()
    if chosen_folder:
        folders.append(Location(chosen_folder, "xla-flags"))
    # A TensorFlow whose run path names NVIDIA's wheels also looks there for these tools.
    if any(os.sep + "nvidia" + os.sep in folder.path for folder in tensorflow_search_order()):
        folders += _subfolders(locations(site_folders(), "wheel"), "nvidia", "cuda_nvcc")
    return folders


def _folder_in_xla_flags() -> Optional[str]:
    import shlex  # slow to import, and needed only with CUDA

    flag = re.search(_CUDA_FOLDER_FLAG, os.environ.get("XLA_FLAGS", ""))
    if flag is None:
        return None
    value = flag.group(1)
    if value.startswith(("'", '"')):
        with contextlib.suppress(ValueError):
            return shlex.split(value)[0]
    return value


def _subfolders(folders: List[Location], *names: str) -> List[Location]:
    return [Location(os.path.join(folder.path, *names), folder.found_by) for folder in folders]


def _find_ptxas(folders: List[Location]) -> Optional[JsonObject]:
    for folder in folders:
        path = os.path.join(folder.path, "ptxas.exe" if WINDOWS else "ptxas")
        if os.path.isfile(path):
            return {"path": path, "version": _ask_ptxas_for_version(path), "source": folder.found_by}
    return None


def _ask_ptxas_for_version(path: str) -> Optional[str]:
    import subprocess  # slow to import, and needed only with CUDA

    try:
        output = subprocess.check_output([path, "--version"], stdin=subprocess.DEVNULL, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return None
    version = re.search(_PTXAS_VERSION, output.decode(errors="replace"))
    return version.group(1) if version else None


def _find_libdevice(folders: List[Location]) -> Optional[JsonObject]:
    for folder in folders:
        path = os.path.join(folder.path, "libdevice.10.bc")
        if os.path.lexists(path):
            return {"path": path, "source": folder.found_by}
    return None
