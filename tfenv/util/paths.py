"""This module says where tfenv keeps its environments and downloads, and where its data comes from."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

import tfenv
from tfenv.errors import TfenvError
from tfenv.util.microsoft_store import is_store_python

_PACKAGE_DIR = Path(tfenv.__file__).parent

# With the Microsoft Store's Python, these folders in the user's profile take the place of those in `AppData`.
_HOME_IN_PROFILE = Path(".local", "share", "tfenv")
_CACHE_IN_PROFILE = Path(".cache", "tfenv")

# A plain global, since worker threads do not inherit a context variable.
_project_data_dir: Path | None = None


class NoHomeFolder(TfenvError):
    """A folder belongs in the user's home, and this account has none."""


@contextmanager
def needing_home(variables: str) -> Iterator[None]:
    """Raise NoHomeFolder if the block cannot find the user's home. The hint offers these `variables`."""
    try:
        yield
    except RuntimeError as error:  # pathlib and platformdirs both raise this
        raise NoHomeFolder(
            "This account has no home folder",
            hint=f"Set HOME to a folder that you can write to. Or set {variables}.",
        ) from error


def home_dir() -> Path:
    """Return the folder that holds the named environments."""
    return _path_from_variable("TFENV_HOME") or _default_home_dir()


def list_home_dirs() -> list[Path]:
    """Return the folders to search for environments.

    On Windows the default depends on which Python runs tfenv, and a change of Python must lose nothing.
    """
    folders = [home_dir()]
    if not os.environ.get("TFENV_HOME") and (sys.platform == "win32" or is_store_python()):
        with suppress(RuntimeError):  # there is no profile
            folders += [platformdirs.user_data_path("tfenv", appauthor=False), Path.home() / _HOME_IN_PROFILE]
    return list(dict.fromkeys(folders))


def cache_dir() -> Path:
    """Return the folder that holds the downloads."""
    return _path_from_variable("TFENV_CACHE_DIR") or _default_cache_dir()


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


def _default_home_dir() -> Path:
    with needing_home("TFENV_HOME and TFENV_CACHE_DIR"):
        if is_store_python():
            return Path.home() / _HOME_IN_PROFILE
        return platformdirs.user_data_path("tfenv", appauthor=False).expanduser()


def _default_cache_dir() -> Path:
    with needing_home("TFENV_HOME and TFENV_CACHE_DIR"):
        if is_store_python():
            return Path.home() / _CACHE_IN_PROFILE
        return platformdirs.user_cache_path("tfenv", appauthor=False).expanduser()


def find_nearest_folder(path: Path) -> Path:
    """Return the path itself if it is a folder, or else the nearest of its parents that is one."""
    path = path.absolute()
    while not os.path.isdir(path) and path != path.parent:  # noqa: PTH112 - Path.is_dir can raise
        path = path.parent
    return path


def _path_from_variable(name: str) -> Path | None:
    value = os.environ.get(name)
    if not value:
        return None
    try:
        return Path(value).expanduser().absolute()
    except RuntimeError as error:
        raise NoHomeFolder(
            f"{name} is {value}, and that home folder does not exist", hint=f"Set {name} to an absolute path."
        ) from error
