"""This module finds Jupyter's kernels by Jupyter's own rules, which are in `jupyter_core.paths`.

tfenv cannot ask Jupyter, because the user's Jupyter is in another environment, or not yet installed.
"""

import os
import shutil
import sys
from pathlib import Path

from tfenv.editors.kernel_spec import list_kernel_dirs
from tfenv.platforms import is_virtual_environment
from tfenv.util.paths import needing_home

# The values of a variable that Jupyter reads as "off".
_FALSE_VALUES = ("no", "n", "false", "off", "0", "0.0")


def find_visible_kernels() -> dict[str, Path]:
    """Return the folder of each kernel that the user's Jupyter lists, by the kernel's name."""
    kernels: dict[str, Path] = {}
    for data_dir in _data_dirs():
        for directory in list_kernel_dirs(data_dir / "kernels"):
            kernels.setdefault(directory.name.lower(), directory)  # of two with one name, the first wins
    return kernels


def user_kernels_dir() -> Path:
    """Return the folder that `jupyter kernelspec install --user` writes to."""
    return _user_data_dir() / "kernels"


def jupyter_prefix() -> Path:
    """Return the environment that holds the `jupyter` command, or tfenv's own if there is no such command."""
    jupyter = shutil.which("jupyter")
    if not jupyter:
        return Path(sys.prefix)
    return Path(os.path.realpath(jupyter)).parent.parent


def _data_dirs() -> list[Path]:
    """Return the folders that Jupyter searches, in its order."""
    folders = [Path(entry) for entry in os.environ.get("JUPYTER_PATH", "").split(os.pathsep) if entry]
    prefix = jupyter_prefix()
    prefix_data_dir = prefix / "share" / "jupyter"
    if _outranks_user_folder(prefix):
        folders += [prefix_data_dir, _user_data_dir()]
    else:
        folders += [_user_data_dir(), prefix_data_dir]
    return folders + _system_data_dirs()


def _outranks_user_folder(prefix: Path) -> bool:
    """Return whether Jupyter prefers this prefix's kernels, as in any environment but conda's base."""
    is_environment = is_virtual_environment(prefix) or (prefix / "conda-meta").exists()
    return is_environment and not (prefix / "condabin").exists()


def _system_data_dirs() -> list[Path]:
    if sys.platform == "win32":
        return [Path(os.environ.get("PROGRAMDATA", "C:/ProgramData"), "jupyter")]
    return [Path("/usr/local/share/jupyter"), Path("/usr/share/jupyter")]


@needing_home("JUPYTER_DATA_DIR")
def _user_data_dir() -> Path:
    configured_dir = os.environ.get("JUPYTER_DATA_DIR")
    if configured_dir:
        return Path(configured_dir)
    if os.environ.get("JUPYTER_PLATFORM_DIRS", "0").lower() not in _FALSE_VALUES:
        import platformdirs  # imported here to keep start-up quick: few users set that variable

        app_name = "jupyter" if sys.platform == "linux" else "Jupyter"
        return platformdirs.user_data_path(app_name, appauthor=False)
    if sys.platform == "win32":
        roaming = os.environ.get("APPDATA")
        return Path(roaming, "jupyter") if roaming else Path.home() / ".jupyter" / "data"
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Jupyter"
    data_home = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(data_home, "jupyter")
