"""This module loads `recipes/editors.toml`, which says what Jupyter and Spyder need, and why."""

from collections.abc import Mapping
from typing import NamedTuple

from tfenv.matrix.data_files import read_shipped


class EditorsRecipe(NamedTuple):
    """The content of `recipes/editors.toml`, without the reasons."""

    kernel_limits: tuple[str, ...]  # requirement lines that go with any kernel
    spyder_kernels_versions: Mapping[str, str]  # a specifier for each series of Spyder, such as `5.4`
    spyder_folders: tuple[str, ...]  # where installers put Spyder; these may hold `~` and `%NAME%`


def load_editors_recipe() -> EditorsRecipe:
    """Return the recipe that ships with tfenv."""
    data = read_shipped("recipes/editors.toml")
    return EditorsRecipe(
        kernel_limits=tuple(data["kernel"]["limits"]),
        spyder_kernels_versions={row["series"]: row["kernels"] for row in data["spyder"]},
        spyder_folders=tuple(data["spyder_places"]["folders"]),
    )
