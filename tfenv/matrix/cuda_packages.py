"""Which Python packages are a part of CUDA, and of which generation. A generation is a major version."""

import re
from functools import cache
from typing import Any

from tfenv.util.files import read_toml
from tfenv.util.paths import shipped_data_dir


def cuda_generation(name: str) -> int | None:
    """Return the CUDA generation of the package with this normalised name, or None if it has none."""
    names = _read("matrices/cuda-packages.toml")
    if numbered := re.fullmatch(names["numbered"], name):
        return int(numbered[1])
    if re.fullmatch(names["unnumbered"], name):
        return int(names["unnumbered_generation"])
    return None


def stack_component(name: str) -> str | None:
    """Return the part of TensorFlow's stack that this package holds, such as `cudnn`, if it holds one."""
    found = re.fullmatch(_read("matrices/cuda-packages.toml")["stack"], name)
    return found[1] if found else None


def advice_without_cuda(name: str) -> str | None:
    """Return the way to get this package without its CUDA, if one is known."""
    rows = _read("recipes/without-cuda.toml")["package"]
    return next((row["advice"] for row in rows if row["name"] == name), None)


@cache
def _read(name: str) -> dict[str, Any]:
    return read_toml(shipped_data_dir() / name, hint="Install tfenv again.")
