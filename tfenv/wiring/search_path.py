"""This module gives the `.pth` files that put one of the environment's folders on PATH as Python starts.

Python runs each line of a `.pth` file that starts with `import`, so each program here is a single line.
Environments hold these texts, and any change to one makes `repair` write it again.
"""

from packaging.version import Version

from tfenv.platforms import get_platform, system_of
from tfenv.target import Target
from tfenv.wiring.recipe import needs_programs_on_path

_PROGRAMS_PTH = (
    "# Written by tfenv: this environment's programs, with no activation. TFENV_NO_WIRING=1 turns it off.\n"
    'import os, sys; first = os.path.join(sys.prefix, "{folder}") + os.pathsep; '
    'path = os.environ.get("PATH", os.defpath); wired = os.environ.get("TFENV_NO_WIRING", "") in ("", "0"); '
    "wired and not path.startswith(first) and os.environ.update(PATH=first + path)\n"
)
_PYTHON_DLLS_PTH = (
    "# Written by tfenv: Python's own DLLs, with no activation. TFENV_NO_WIRING=1 turns it off.\n"
    'import os, sys; os.environ.get("TFENV_NO_WIRING", "") in ("", "0") and os.environ.update('
    'PATH=os.path.join(sys.base_prefix, "Library", "bin") + ";" + os.environ.get("PATH", ""))\n'
)
_FIRST_PYTHON_TO_FIND_ITS_DLLS = Version("3.8")  # conda-forge's builds of earlier ones rely on activation


def program_path_files(target: Target) -> dict[str, bytes]:
    """Return the file that lets TensorFlow run the environment's own programs, if this release runs one."""
    if not needs_programs_on_path(target.tensorflow):
        return {}
    folder = get_platform(target.platform).system.scripts_folder
    return {"_tfenv_programs.pth": _PROGRAMS_PTH.format(folder=folder).encode()}


def python_dll_files(target: Target) -> dict[str, bytes]:
    """Return the file that lets an old Python on Windows find the DLLs of its own `ssl` and `sqlite3`."""
    if system_of(target.platform) != "win" or target.python >= _FIRST_PYTHON_TO_FIND_ITS_DLLS:
        return {}
    return {"_tfenv_python_dlls.pth": _PYTHON_DLLS_PTH.encode()}
