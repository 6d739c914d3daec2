"""Finds the two tools that XLA needs to compile for an NVIDIA card: ptxas and libdevice."""

import contextlib
import os
import re
from typing import Optional

from .library_search import WINDOWS, search_order, tensorflow_loader
from .paths import matching, site_folders, variable_folders
from .state import Facts


def xla_tools() -> Facts:
    """The ptxas and libdevice that XLA would take."""
    import shlex
    import subprocess

    flags = os.environ.get("XLA_FLAGS", "")
    flag = re.search(r"""--xla_gpu_cuda_data_dir=("(?:\\.|[^"\\])*"|'[^']*'|\S*)""", flags)
    chosen = flag.group(1) if flag else ""
    with contextlib.suppress(ValueError):
        chosen = shlex.split(chosen)[0] if chosen[:1] in ("'", '"') else chosen
    roots = [(chosen, "xla-flags")] if chosen else []
    # A wheel whose run path names NVIDIA's wheels also looks there for these.
    if any(os.sep + "nvidia" + os.sep in it for it, _ in search_order(tensorflow_loader())):
        roots += [(os.path.join(site, "nvidia", "cuda_nvcc"), "wheel") for site in site_folders()]
    system = [(it, "system") for it in matching("/usr/local", "cuda*")]
    if WINDOWS:
        system = [(it, "system") for it in variable_folders("CUDA_PATH")]

    programs = [(os.path.join(root, "bin"), how) for root, how in roots]
    programs += [(it, "path") for it in variable_folders("PATH")]
    programs += [(os.path.join(root, "bin"), how) for root, how in system]
    ptxas: Optional[Facts] = None
    for folder, how in programs:
        path = os.path.join(folder, "ptxas.exe" if WINDOWS else "ptxas")
        if os.path.isfile(path):
            ptxas = {"path": path, "version": None, "source": how}
            with contextlib.suppress(OSError, subprocess.SubprocessError):
                said = subprocess.check_output([path, "--version"], stdin=subprocess.DEVNULL, timeout=30)
                found = re.search(r"\bV(\d+(\.\d+)+)", said.decode(errors="replace"))
                ptxas["version"] = found and found.group(1)
            break

    files = [(os.path.join(root, "nvvm", "libdevice"), how) for root, how in roots + system]
    libdevice = [
        {"path": path, "source": how}
        for folder, how in [*files, (os.getcwd(), "cwd")]
        for path in matching(folder, "libdevice.10.bc")
    ]
    return {"ptxas": ptxas, "libdevice": libdevice[0] if libdevice else None}
