"""This module says where tfenv keeps its environments and downloads, and where its data comes from."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

import tfenv

_PACKAGE_DIR = Path(tfenv.__file__).parent

# A plain global, since worker threads do not inherit a context variable.
_project_data_dir: Path | None = None


def home_dir() -> Path:
    """Return the folder that holds the named environments."""
    return _path_from_variable("TFENV_HOME") or platformdirs.user_data_path("tfenv", appauthor=False)


def cache_dir() -> Path:
    """Return the folder that holds the downloads."""
    return _path_from_variable("TFENV_CACHE_DIR") or platformdirs.user_cache_path("tfenv", appauthor=False)


def team_data_dir() -> Path | None:
    """Return the folder whose own `matrices/` and `recipes/` add to the shipped ones or override them."""
    return _path_from_variable("TFENV_MATRIX_DIR") or _project_data_dir


@contextmanager
def using_team_data(folder: Path | None) -> Iterator[None]:
    """Apply a project's own data folder to the whole process, for the length of the block.

    TFENV_MATRIX_DIR still wins. With None, whatever applied before goes on applying.
    """
    global _project_data_dir
    previous = _project_data_dir
    if folder is not None:
        _project_data_dir = folder.absolute()
    try:
        yield
    finally:
        _project_data_dir = previous


def shipped_data_dir() -> Path:
    """Return the folder that holds `matrices/` and `recipes/`: the package, or the checkout round it."""
    if (_PACKAGE_DIR / "matrices").is_dir():
        return _PACKAGE_DIR
    return _PACKAGE_DIR.parent


def _path_from_variable(name: str) -> Path | None:
    value = os.environ.get(name)
    if not value:
        return None
    return Path(value).expanduser().absolute()
