"""This module refuses a folder in which Windows could not use an environment."""

import sys
from pathlib import PurePath

from tfenv.errors import BadRequest
from tfenv.lock.model import PlatformLock
from tfenv.matrix.data_files import read_shipped
from tfenv.platforms import WINDOWS, system_of

_MAX_PATH = 260  # with the closing NUL
_FILE_SYSTEM_KEY = r"SYSTEM\CurrentControlSet\Control\FileSystem"
_ENABLE_LONG_PATHS = rf"reg add HKLM\{_FILE_SYSTEM_KEY} /v LongPathsEnabled /t REG_DWORD /d 1 /f"


def check_windows_prefix(platform_lock: PlatformLock, prefix: PurePath) -> None:
    """Raise an error if a lock is for Windows, and the prefix is too long or would split PATH."""
    if system_of(platform_lock.target.platform) != WINDOWS.name:
        return
    example = rf"such as `--prefix {prefix.drive}\envs\tf`, or set TFENV_HOME to one"
    if ";" in str(prefix):
        raise BadRequest(
            f"{prefix} has a `;` in it, so Windows would not find its DLLs through PATH",
            hint=f"Choose another folder, {example}.",
        )
    length = _windows_length(str(prefix))
    limit = longest_prefix()
    if length > limit and not long_paths_enabled():
        raise BadRequest(
            f"{prefix} is too long for Windows: it has {length} characters, and the limit is {limit}",
            context=f"The paths of some of TensorFlow's files would be longer than {_MAX_PATH} characters.",
            hint=f"Choose a shorter folder, {example}. "
            f"An administrator can remove the limit with `{_ENABLE_LONG_PATHS}`.",
        )


def longest_prefix() -> int:
    """Return the length of the longest prefix that leaves room for TensorFlow's deepest file."""
    deepest_file_length = int(read_shipped("recipes/windows.toml")["longest_path"]["characters"])
    usable_length = _MAX_PATH - len("\0")
    return usable_length - len("\\Lib\\site-packages\\") - deepest_file_length


def long_paths_enabled() -> bool:
    """Tell whether this is Windows, and an administrator has lifted its limit on paths."""
    if sys.platform != "win32":
        return False
    import winreg  # only Windows has it

    try:
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, _FILE_SYSTEM_KEY) as key:
            value, _type = winreg.QueryValueEx(key, "LongPathsEnabled")
    except OSError:
        return False
    return bool(value)


def _windows_length(text: str) -> int:
    """Count as Windows does, in UTF-16 units of two bytes."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
