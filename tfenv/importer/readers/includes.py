"""This module finds the file that a script or a page of the project names, without leaving the project."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

_MAX_PATH_PARTS = 40


def is_inside(path: Path, folder: Path) -> bool:
    """Tell whether a path lies in a folder, once every link in either is followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def is_link_out(path: Path, folder: Path) -> bool:
    """Tell whether a path seems to lie in a folder, but leads out of it through a link."""
    seems_inside = Path(os.path.normpath(path.absolute())).is_relative_to(os.path.normpath(folder.absolute()))
    return seems_inside and not is_inside(path, folder)


def find_included_file(name: str, folders: Iterable[Path], root: Path) -> Path | None:
    """Return the project's file of this name, from the first of the folders that has it.

    A script often names a copy, such as `/app/requirements.txt`, so the name's leading folders are taken
    off one by one until a file is found.
    """
    parts = PurePosixPath(name.replace("\\", "/").lstrip("/")).parts
    folders = tuple(folders)
    if "\0" in name or len(parts) > _MAX_PATH_PARTS:
        return None
    for start in range(len(parts)):
        for folder in folders:
            path = Path(os.path.normpath(folder.joinpath(*parts[start:])))
            if os.path.isfile(path) and is_inside(path, root):  # noqa: PTH113 - Path.is_file can raise
                return path
    return None
