"""This module reads `recipes/import-test.toml`, which a team cannot override."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from tfenv.matrix.data_files import read_shipped
from tfenv.util.module_names import is_within

# The words of Linux's loader, and of the packages that look for a library themselves.
_MISSING_LIBRARY = re.compile(
    r"(?P<file>[\w.+-]+\.so[\d.]*): cannot open shared object file|(?P<name>\w+ library) not found"
)


@dataclass(frozen=True)
class LazyModule:
    """A module that loads its parts on first use, so that a bare import proves little."""

    names: tuple[str, ...] = ()  # the test looks these up too
    lacks: str = ""  # what is lost if a name fails; empty if the module is then of no use
    requirement: str = ""  # the versions that have those names


def hiding_variables() -> Mapping[str, str]:
    """Return the environment variables that keep an import away from the GPU and the screen."""
    return dict(_recipe()["variables"]["values"])


def is_junk(module: str) -> bool:
    """Tell whether a package probably installed this module by mistake, as it might `tests`."""
    return module.partition(".")[0] in _recipe()["junk"]["names"]


def must_not_import(module: str) -> bool:
    """Tell whether importing this module does harm, or cannot work in a test."""
    return any(is_within(module, harmful) for harmful in _recipe()["never"]["modules"])


def listed_main_module(package: str) -> str | None:
    """Return the module to import for a package, if the usual rule would choose the wrong one."""
    by_package: Mapping[str, str] = _recipe()["main_modules"]["by_package"]
    return by_package.get(package)


def lazy_module(module: str) -> LazyModule:
    """Return what to look up in a module. For most modules that is nothing."""
    for row in _recipe()["lazy"]:
        if row["module"] == module:
            return LazyModule(tuple(row["names"]), row.get("lacks", ""), row.get("requirement", ""))
    return LazyModule()


def shows_lack_of(device: Literal["display", "gpu"], error: str) -> bool:
    """Tell whether an error says that the machine has no screen, or no GPU."""
    return any(re.search(pattern, error, re.IGNORECASE) for pattern in _recipe()["machine"][device])


def find_missing_library(error: str) -> str | None:
    """Return the library of the system that an error misses, such as `libGL.so.1`."""
    match = _MISSING_LIBRARY.search(error)
    return (match["file"] or f"the {match['name']}") if match else None


def apt_packages_for(error: str) -> str | None:
    """Return Debian's packages for the system library that an error misses, if the library is known."""
    for row in _recipe()["system_library"]:
        if re.search(row["pattern"], error):
            return str(row["apt"])
    return None


def headless_package(package: str) -> str | None:
    """Return the package that does the same job with no windows, if there is one."""
    by_package: Mapping[str, str] = _recipe()["headless"]["by_package"]
    return by_package.get(package)


def _recipe() -> Mapping[str, Any]:
    return read_shipped("recipes/import-test.toml")
