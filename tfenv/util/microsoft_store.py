"""This module knows what Windows does to the files of a Python from the Microsoft Store.

Such a Python's writes under `AppData` go to a private copy, which other programs do not see at that path, and
which is deleted with that Python. The source is CPython's "Using Python on Windows", under "Redirection of
local data, registry, and temporary paths".
"""

import os
import sys
from pathlib import Path

_STORE_FOLDER = "\\windowsapps\\pythonsoftwarefoundation.python."


def is_store_python() -> bool:
    """Tell whether tfenv runs on the Store's Python, or in a virtual environment that was made from it."""
    return _STORE_FOLDER in sys.base_prefix.lower()


def is_redirected(path: Path) -> bool:
    """Tell whether a file that this process makes at this absolute path would go to the private copy."""
    if not is_store_python():
        return False
    app_data_dirs = [os.environ.get(name) for name in ("LOCALAPPDATA", "APPDATA")]
    return any(path.is_relative_to(folder) for folder in app_data_dirs if folder)
