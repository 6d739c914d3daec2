"""Lets an unactivated conda Python on Windows find the DLLs of its own `ssl` and `sqlite3`."""

from packaging.version import Version

from tfenv.platforms import system_of
from tfenv.target import Target

_FINDS_THEM_ITSELF = Version("3.8")  # conda-forge's builds of earlier ones rely on activation

_PTH = (
    "# Written by tfenv: Python's own DLLs, with no activation. TFENV_NO_WIRING=1 turns it off.\n"
    'import os, sys; os.environ.get("TFENV_NO_WIRING", "") in ("", "0") and os.environ.update('
    'PATH=os.path.join(sys.base_prefix, "Library", "bin") + ";" + os.environ.get("PATH", ""))\n'
)


def python_dll_wiring(target: Target) -> dict[str, bytes]:
    """The files for site-packages, if this Python needs any."""
    needed = system_of(target.platform) == "win" and target.python < _FINDS_THEM_ITSELF
    return {"_tfenv_python_dlls.pth": _PTH.encode()} if needed else {}
