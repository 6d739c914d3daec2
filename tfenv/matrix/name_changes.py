"""This module reads `matrices/name-changes.toml`. A team cannot override it."""

from collections.abc import Mapping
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


def last_versions_with(name: str) -> str | None:
    """Return the requirement that still has a name of a package with no table of names, if that is known."""
    requirements: Mapping[str, str] = _changes()["last_versions"]
    return next((line for start, line in requirements.items() if name.startswith(start)), None)


def pythons_with(name: str) -> SpecifierSet | None:
    """Return the Pythons whose own library has a name, or None if the name is not known to have changed."""
    for pythons, names in _changes()["python"].items():
        if name in names:
            return SpecifierSet(pythons)
    return None


def newest_python_for(library: str, release: Version) -> Version:
    """Return the newest Python for which a release of NumPy, SciPy or Pillow has a wheel."""
    first_wheels = _changes()["first_wheels"][library]
    return max(Version(python) for python, first in first_wheels.items() if Version(first) <= release)


def _changes() -> Mapping[str, Any]:
    return read_shipped("matrices/name-changes.toml")
