"""This module writes what each format needs to install a lock's local folders as editable packages.

A local package is always named by its folder. By its name, pip would look for it on the public index.
"""

import posixpath
from pathlib import PureWindowsPath

from tfenv.export.escaping import checked_folder
from tfenv.request import LocalPackage


def editable_option(package: LocalPackage, project_path: str = ".") -> str:
    """Return pip's option for a local package, such as `-e "./tools"`.

    `project_path` leads to the project's folder from the folder in which pip runs.
    """
    folder = package.path if _is_absolute(package.path) else posixpath.join(project_path, package.path)
    return f'-e "{spell_folder(folder)}"'


def spell_folder(path: str) -> str:
    """Return a checked path that no tool can take for a name or an option, such as `./tools`."""
    folder = checked_folder(posixpath.normpath(path))
    if folder == "." or is_outside_project(folder):
        return folder
    return f"./{folder}"


def is_outside_project(path: str) -> bool:
    """Tell whether a lock's path is absolute, or leads out of the project's folder."""
    first_part = posixpath.normpath(path).partition("/")[0]
    return _is_absolute(path) or first_part == ".."


def _is_absolute(path: str) -> bool:
    return bool(PureWindowsPath(path).anchor)  # this class knows both `/home` and `C:/Users`
