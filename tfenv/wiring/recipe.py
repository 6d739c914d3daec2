"""This module reads `recipes/wiring.toml`, which says what the wiring sets for each release."""

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.data_files import read_shipped

MEMORY_GROWTH = "TF_FORCE_GPU_ALLOW_GROWTH"
KERNEL_CACHE_SIZE = "CUDA_CACHE_MAXSIZE"

_RECIPE = "recipes/wiring.toml"


def default_variables(tensorflow: Version) -> dict[str, str]:
    """Return the variables that a CUDA environment of this release sets, unless the user has."""
    variables = {}
    for row in read_shipped(_RECIPE)["variable"]:
        if tensorflow in SpecifierSet(row["tensorflow"]):
            variables[row["name"]] = row["value"]
    return variables


def conda_variables() -> dict[str, str]:
    """Return the variables that conda packages set on activation, each with its path among their files."""
    return {row["name"]: row["path"] for row in read_shipped(_RECIPE)["conda_variable"]}


def conda_libraries(system: str) -> list[str]:
    """Return the paths of conda's libraries that must be loaded before the system's copies of them."""
    return list(read_shipped(_RECIPE)["conda_libraries"].get(system, ()))


def needs_programs_on_path(tensorflow: Version) -> bool:
    """Tell whether this release runs one of the environment's own programs by its bare name."""
    releases = read_shipped(_RECIPE)["programs_on_path"]["tensorflow"]
    return tensorflow in SpecifierSet(releases)
