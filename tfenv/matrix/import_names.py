"""This module knows which package provides a module, such as opencv-python for `cv2`.

It knows only the packages that `matrices/import-names.toml` lists. A name is never guessed from the package
index, where anyone can publish a package under the name of someone else's module.
"""

import sys
from collections.abc import Mapping
from functools import cache
from typing import TypeVar

from tfenv.matrix.data_files import read_shipped

IMPORT_NAMES_FILE = "matrices/import-names.toml"

Value = TypeVar("Value")


def package_for_import(module: str) -> str | None:
    """Return the package to install for a dotted module, or None if no known package provides it."""
    packages = packages_for_import(module)
    return packages[0] if packages else None


def packages_for_import(module: str) -> tuple[str, ...]:
    """Return the normalised name of every known package that provides a dotted module, the usual one first.

    For `from google.cloud import storage`, ask for "google.cloud.storage": many packages share its parents.
    """
    if why_not_installable(module):
        return ()
    return _find_longest_prefix(module, load_import_names()) or ()


def is_known_package(name: str) -> bool:
    """Tell whether this is the normalised name of a package that provides a known module."""
    return name in _load_package_names()


def why_not_installable(module: str) -> str | None:
    """Return a sentence on where a well-known module comes from, if the package index does not have it."""
    return _find_longest_prefix(module, _load_reasons())


def is_standard_module(module: str) -> bool:
    """Tell whether a dotted module is part of Python 2.7, or of any Python from 3.6 on."""
    return module.partition(".")[0] in _load_standard_modules()


def is_common_file_name(name: str) -> bool:
    """Tell whether projects often give their own module this name of a known package, as with `datasets`."""
    return name in read_shipped("recipes/import-names.toml")["common_file_names"]["names"]


@cache
def load_import_names() -> Mapping[str, tuple[str, ...]]:
    """Return the packages that provide each known module."""
    content = read_shipped(IMPORT_NAMES_FILE)
    packages: dict[str, tuple[str, ...]] = {
        module: (module.lower().replace("_", "-"),) for module in content["same_name"]
    }
    for module, names in content["other_name"].items():
        packages[module] = (names,) if isinstance(names, str) else tuple(names)
    return packages


@cache
def _load_package_names() -> frozenset[str]:
    return frozenset(name for packages in load_import_names().values() for name in packages)


@cache
def _load_reasons() -> Mapping[str, str]:
    rows = read_shipped("recipes/import-names.toml")["not_installable"]
    return {module: row["reason"] for row in rows for module in row["modules"]}


@cache
def _load_standard_modules() -> frozenset[str]:
    return sys.stdlib_module_names | frozenset(read_shipped("matrices/standard-library.toml")["modules"])


def _find_longest_prefix(module: str, table: Mapping[str, Value]) -> Value | None:
    while module and module not in table:
        module = module.rpartition(".")[0]
    return table.get(module)
