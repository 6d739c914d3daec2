"""This module reads `matrices/name-changes.toml` and `matrices/log-marks.toml`.

A team cannot override them.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.data_files import read_shipped


def renamed_to(name: str) -> str | None:
    """Return the name that took the place of a removed one, if it is spelled differently."""
    renamed: Mapping[str, str] = _changes()["renamed"]
    return renamed.get(name)


def keyword_renamed_to(keyword: str) -> str | None:
    """Return the keyword argument that usually took the place of a removed one."""
    renamed: Mapping[str, str] = _changes()["renamed_keywords"]
    return renamed.get(keyword)


def list_main_modules(library: str) -> list[str]:
    """Return the public modules of a library that names have moved to."""
    return list(_changes()["main_modules"][library])


def pythons_with(name: str) -> SpecifierSet | None:
    """Return the Pythons whose own library has a name, or None if the name is not known to have changed."""
    for pythons, names in _changes()["python"].items():
        if name in names:
            return SpecifierSet(pythons)
    return None


def list_pythons_with_wheel(library: str, release: Version) -> list[Version]:
    """Return the Pythons that are not too new for a release of NumPy, SciPy or Pillow."""
    first_wheels = _changes()["first_wheels"][library]
    return [Version(python) for python, first in first_wheels.items() if Version(first) <= release]


def list_marked_versions(library: str, log: str) -> Iterator[SpecifierSet]:
    """Yield a range of the library's versions for each of its marks that a log has."""
    for mark in read_shipped("matrices/log-marks.toml")["mark"]:
        if mark["library"] == library and re.search(mark["pattern"], log):
            yield SpecifierSet(mark["versions"])


def _changes() -> Mapping[str, Any]:
    return read_shipped("matrices/name-changes.toml")
