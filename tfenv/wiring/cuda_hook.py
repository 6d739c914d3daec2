"""This module gives the files that make `import tensorflow` find an environment's own CUDA."""

import hashlib
import json
from pathlib import Path, PurePosixPath

from tfenv import standalone
from tfenv.platforms import site_packages_in, system_of
from tfenv.target import Target
from tfenv.wiring.libraries import stack_libraries
from tfenv.wiring.recipe import default_variables

LIBDEVICE = "libdevice.10.bc"
# The place in site-packages for a copy of libdevice, laid out like the CUDA folders that XLA searches.
_OWN_CUDA_FOLDER = "_tfenv_xla"
OWN_LIBDEVICE = PurePosixPath(_OWN_CUDA_FOLDER, "nvvm", "libdevice", LIBDEVICE)

_HOOK_MODULE = "_tfenv_wiring"

# Python runs this line at every start. It adds a finder that imports the hook only when it is asked for
# TensorFlow, so an interpreter that never imports TensorFlow opens no other file.
_HOOK_PTH = (
    "# Written by tfenv: `import tensorflow` finds this environment's CUDA. TFENV_NO_WIRING=1 turns it off.\n"
    'import sys; sys.meta_path.insert(0, type("TfenvWiring", (), {"find_spec": '
    f'lambda self, name, path=None, target=None: __import__("{_HOOK_MODULE}").find_spec(name, path, target) '
    'if name == "tensorflow" else None})())\n'
)

# The SHA-256 of each earlier text of standalone/wiring_hook.py that does what today's does.
# Add one when you only reword the hook. Empty the set when you change what it does.
_EQUIVALENT_HOOKS = frozenset(
    {
        # tests/samples/wiring-hook-v2.txt
        "82f9a9a367652f50163c10ec87e45561a4b4a9f86501370cbf3ba0dae8eac49a",
    }
)


def cuda_hook_files(target: Target) -> dict[str, bytes]:
    """Return the hook's files for site-packages, by name. They depend on no machine and no prefix.

    The `.pth` file, which switches the others on, is last.
    """
    if target.cuda is None:
        return {}
    return {
        f"{_HOOK_MODULE}.json": json.dumps(_hook_settings(target), indent=1).encode(),
        f"{_HOOK_MODULE}.py": (standalone.FOLDER / "wiring_hook.py").read_bytes(),
        f"{_HOOK_MODULE}.pth": _HOOK_PTH.encode(),
    }


def is_equivalent_hook(path: Path) -> bool:
    """Tell whether a file is a hook that an earlier release wrote, and that does what today's does."""
    if path.name != f"{_HOOK_MODULE}.py" or not path.is_file():
        return False
    text = path.read_bytes().replace(b"\r\n", b"\n")  # git on Windows may have changed the line ends
    return hashlib.sha256(text).hexdigest() in _EQUIVALENT_HOOKS


def find_misplaced_libdevice(prefix: Path, target: Target) -> Path | None:
    """Return the environment's libdevice if XLA would not find it, as with conda's cudatoolkit."""
    if target.cuda is None:
        return None
    site_packages = site_packages_in(prefix, target.python)
    for cuda_folder in _packaged_cuda_folders(target):
        if (site_packages / cuda_folder / "nvvm" / "libdevice").is_dir():
            return None
    for folder in ("lib", "Library/bin", "DLLs"):
        path = prefix / folder / LIBDEVICE
        if path.is_file():
            return path
    return None


def _hook_settings(target: Target) -> dict[str, object]:
    """Return what the hook's `apply` reads. Each folder is a pattern, relative to site-packages."""
    system = system_of(target.platform)
    subfolder = "bin" if system == "win" else "lib"
    conda_folder = f"{_conda_root(target)}/{subfolder}"
    wheel_folders = f"nvidia/*/{subfolder}"
    is_conda = target.backend == "conda"

    libraries = []
    for library in stack_libraries(target.cuda, target.cudnn, system):
        libraries.append({"name": library.name, "required": library.required, "part": library.part})
    return {
        "format": 1,
        "library_dirs": [conda_folder, wheel_folders] if is_conda else [wheel_folders, conda_folder],
        "xla_dirs": [*_packaged_cuda_folders(target), _OWN_CUDA_FOLDER],
        "variables": default_variables(target.tensorflow),
        "libraries": libraries,
    }


def _packaged_cuda_folders(target: Target) -> list[str]:
    """Return where NVIDIA's wheel and conda's package put XLA's tools, relative to site-packages."""
    return ["nvidia/cuda_nvcc", _conda_root(target)]


def _conda_root(target: Target) -> str:
    """Return where conda puts native packages, relative to site-packages."""
    return "../../Library" if system_of(target.platform) == "win" else "../../.."
