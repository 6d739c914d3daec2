"""This module reads `recipes/explain.toml`: how people usually write code. A team cannot override it."""

from collections.abc import Mapping
from typing import Any

from tfenv.matrix.data_files import read_shipped


def list_main_modules(library: str) -> list[str]:
    """Return the public modules of a library that names have moved to."""
    return list(_habits()["main_modules"][library])


def expand_short_name(name: str) -> str:
    """Turn `K.mean` into `keras.backend.mean`. A name that starts in any other way stays as it is."""
    first, dot, rest = name.partition(".")
    modules: Mapping[str, str] = _habits()["short_names"]["modules"]
    return modules.get(first, first) + dot + rest


def is_used_first(name: str) -> bool:
    """Tell whether programs use this name, such as `tensorflow.constant`, before any other."""
    return name.removeprefix("tensorflow.") in _habits()["used_first"]["names"]


def is_word_of_own_modules(word: str) -> bool:
    """Tell whether projects often use this word to name their own modules, as with `utils` or `models`."""
    words = _habits()["own_modules"]["words"]
    return word in words or word.removesuffix("s") in words


def _habits() -> Mapping[str, Any]:
    return read_shipped("recipes/explain.toml")
