"""This module loads `recipes/preferred-date.toml`, which names the packages that a date treats apart."""

from dataclasses import dataclass
from functools import cache

from tfenv.matrix.data_files import read_shipped


@dataclass(frozen=True)
class DateRecipe:
    """The content of the file, whose tables give the reason for each list."""

    shared: tuple[str, ...]
    editors: tuple[str, ...]
    editor_limits: tuple[str, ...]  # the lines that tfenv adds along with an editor's package


@cache
def load_date_recipe() -> DateRecipe:
    data = read_shipped("recipes/preferred-date.toml")
    editor_limits = read_shipped("recipes/editors.toml")["kernel"]["limits"]
    return DateRecipe(tuple(data["shared"]["names"]), tuple(data["editors"]["names"]), tuple(editor_limits))
