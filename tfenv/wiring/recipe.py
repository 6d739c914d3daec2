"""What the wiring sets for each release, from `recipes/wiring.toml`."""

from functools import cache
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.util.files import read_toml
from tfenv.util.paths import shipped_data_dir

MEMORY_GROWTH = "TF_FORCE_GPU_ALLOW_GROWTH"
KERNEL_CACHE_SIZE = "CUDA_CACHE_MAXSIZE"


def default_variables(tensorflow: Version) -> dict[str, str]:
    """Return the variables that a CUDA environment of this release sets, unless the user has."""
    rows = (row for row in _recipe()["variable"] if tensorflow in SpecifierSet(row["tensorflow"]))
    return {row["name"]: row["value"] for row in rows}


def needs_programs_on_path(tensorflow: Version) -> bool:
    """Tell whether this release runs one of the environment's own programs by its bare name."""
    return tensorflow in SpecifierSet(_recipe()["programs_on_path"]["tensorflow"])


@cache
def _recipe() -> dict[str, Any]:
    return read_toml(shipped_data_dir() / "recipes" / "wiring.toml", hint="Install tfenv again.")
