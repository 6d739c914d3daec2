"""What fails only on Windows: long paths, non-ASCII ones, and deleting the files of a running program."""

import sys
from contextlib import suppress
from pathlib import Path, PurePath

from tfenv.errors import BadRequest, TfenvError
from tfenv.lock.model import PlatformLock
from tfenv.platforms import system_of
from tfenv.util.files import read_toml, write_atomically
from tfenv.util.paths import shipped_data_dir
from tfenv.util.process.programs import program_of

MAX_PATH = 260  # with the closing NUL

_ALLOW_LONG_PATHS = (
    r"reg add HKLM\SYSTEM\CurrentControlSet\Control\FileSystem /v LongPathsEnabled /t REG_DWORD /d 1 /f"
)


def check_path_lengths(locked: PlatformLock, prefix: PurePath) -> None:
    """Refuse, before any download, a folder in which Windows could not use the environment."""
    if system_of(locked.target.platform) != "win":
        return
    elsewhere = rf"such as `--prefix {prefix.drive}\envs\tf`, or point TFENV_HOME at one"
    if ";" in str(prefix):
        raise BadRequest(
            f"{prefix} has a `;` in it, which would split it on PATH, where Windows looks for DLLs",
            hint=f"Choose another folder, {elsewhere}.",
        )
    length = len(str(prefix).encode("utf-16-le", "surrogatepass")) // 2  # as Windows counts
    room = longest_prefix()
    if length > room and not long_paths_enabled():
        raise BadRequest(
            f"{prefix} is too long a path for Windows: it has {length} characters, and {room} fit",
            context=f"TensorFlow's deepest files would pass the limit of {MAX_PATH} characters.",
            hint=f"Choose a shorter folder, {elsewhere}. "
            f"An administrator can lift the limit with `{_ALLOW_LONG_PATHS}`.",
        )


def longest_prefix() -> int:
    recipe = read_toml(shipped_data_dir() / "recipes" / "windows.toml", hint="Install tfenv again.")
    return MAX_PATH - 1 - len("\\Lib\\site-packages\\") - int(recipe["longest_path"]["characters"])


def long_paths_enabled() -> bool:
    if sys.platform != "win32":
        return False
    import winreg

    try:
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, r"SYSTEM\CurrentControlSet\Control\FileSystem") as key:
            return bool(winreg.QueryValueEx(key, "LongPathsEnabled")[0])
    except OSError:
        return False


def name_the_interpreter(conda_prefix: Path) -> None:
    """conda's `pip.exe` and its like work out their Python's path, and garble one that is not ASCII."""
    if sys.platform != "win32" or str(conda_prefix).isascii():
        return
    shebang = f'#!"{conda_prefix / "python.exe"}"\n'.encode()
    for script in conda_prefix.glob("Scripts/*-script.py"):
        if not (text := script.read_bytes()).startswith(b"#!"):
            write_atomically(script, shebang + text.lstrip())


def check_not_in_use(prefix: Path) -> None:
    """Name the programs that hold the environment, before a deletion stops half way at their files."""
    if sys.platform == "win32" and (holders := programs_using(prefix)):
        raise TfenvError(
            f"{prefix} is in use, and Windows cannot delete or move the files of a running program",
            context="\n".join([*holders, "Nothing was changed."]),
            hint="Close these programs (a notebook's kernel, an editor's console, a terminal in that "
            "folder), then run the same command again.",
        )


def programs_using(prefix: Path) -> list[str]:
    """The processes that were started from this folder, or that work in it."""
    import psutil  # slow to import

    holders = []
    for process in psutil.process_iter():
        places = [program := program_of(process.pid)]
        with suppress(psutil.Error, OSError):
            places.append(Path(process.cwd()))
        if program and any(place and place.is_relative_to(prefix) for place in places):
            holders.append(f"{program.name} (process {process.pid})")
    return holders
