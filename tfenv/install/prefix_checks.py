"""This module refuses a folder in which an environment would not work, on any system.

`windows_paths` has the limits of Windows alone.
"""

import os
from pathlib import Path, PurePath

from tfenv.errors import BadRequest
from tfenv.lock.model import PlatformLock
from tfenv.platforms import WINDOWS, system_of
from tfenv.util.microsoft_store import is_redirected

_BREAKS_PYTHON_FILES = "Python's own files hold the path between quotes, and would no longer load."
_RUNS_IN_SCRIPTS = "Shell scripts in the environment hold the path, and would take a part of it for code."
# On Linux and macOS, a conda package has its prefix written into its files, and nothing escapes it.
_BREAKS_CONDA_PACKAGES = {
    "'": ("an apostrophe", _BREAKS_PYTHON_FILES),
    '"': ("a double quote", _BREAKS_PYTHON_FILES),
    "\\": ("a backslash", _BREAKS_PYTHON_FILES),
    "$": ("a dollar sign", _RUNS_IN_SCRIPTS),
    "`": ("a backquote", _RUNS_IN_SCRIPTS),
}


def check_prefix_characters(platform_lock: PlatformLock, prefix: PurePath) -> None:
    """Raise an error if a character of the prefix would break the environment of this lock."""
    path = str(prefix)
    if os.fsencode(path) != path.encode("utf-8", "replace"):
        raise _refusal(path, "a letter that is not in UTF-8", "The tools that install packages need UTF-8.")
    if any(character < " " for character in path):
        raise _refusal(path, "a tab, a line break or a control character", "Scripts would not find Python.")
    if system_of(platform_lock.target.platform) == WINDOWS.name:
        return
    if ":" in path:
        raise _refusal(path, "a colon", "A colon separates the folders on PATH, so another Python would run.")
    if platform_lock.conda_packages:
        for character, (name, reason) in _BREAKS_CONDA_PACKAGES.items():
            if character in path:
                raise _refusal(path, name, reason)


def check_prefix_is_visible(prefix: Path) -> None:
    """Refuse a new folder that only the Microsoft Store's Python would see."""
    if is_redirected(prefix) and not prefix.exists():
        raise BadRequest(
            f"Editors would not find an environment in {prefix}",
            context="tfenv runs on the Microsoft Store's Python, and Windows hides its files in AppData.",
            hint="Choose a folder outside AppData, with `--prefix` or TFENV_HOME.",
        )


def _refusal(path: str, character_name: str, reason: str) -> BadRequest:
    shown_path = path if path.isprintable() else ascii(os.fsencode(path)).removeprefix("b")
    return BadRequest(
        f"An environment cannot work in {shown_path}, because that path has {character_name}",
        context=reason,
        hint=f"Choose a folder whose path does not have {character_name}. Give that folder to "
        "`tfenv create --prefix`, or set TFENV_HOME to it.",
    )
