"""This module tells which Python packages are parts of CUDA, and of which generation (major version).

Each function takes a package's normalised name.
"""

import re

from tfenv.matrix.data_files import read_shipped

_NAME_PATTERNS_FILE = "matrices/cuda-packages.toml"
_ADVICE_FILE = "recipes/without-cuda.toml"


def cuda_generation(name: str) -> int | None:
    """Return the package's CUDA generation, such as 12 for `nvidia-cudnn-cu12`, or None if it has none."""
    patterns = read_shipped(_NAME_PATTERNS_FILE)
    match = re.fullmatch(patterns["numbered"], name)
    if match:
        return int(match[1])
    if re.fullmatch(patterns["unnumbered"], name):
        return int(patterns["unnumbered_generation"])
    return None


def stack_component(name: str) -> str | None:
    """Return the library of TensorFlow's CUDA stack that the package holds, such as `cudnn`, or None."""
    patterns = read_shipped(_NAME_PATTERNS_FILE)
    match = re.fullmatch(patterns["stack"], name)
    return match[1] if match else None


def advice_without_cuda(name: str) -> str | None:
    """Return advice on getting the package without the CUDA that it brings, or None if there is none."""
    for row in read_shipped(_ADVICE_FILE)["package"]:
        if row["name"] == name:
            return str(row["advice"])
    return None
