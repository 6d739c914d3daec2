"""This module finds copies of CUDA and of the driver's library that any process here could load."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from tfenv.diagnose.catalog import make_finding
from tfenv.diagnose.finding import Finding
from tfenv.host.model import Host
from tfenv.platforms import system_of

# Such as libcudnn.so.8 or cudart64_110.dll.
_CUDA_FILE = re.compile(r"libcu(dart|blas|dnn)\.so\.[\d.]+|cu(dart|blas|dnn)64_\d+\.dll", re.IGNORECASE)
# The stand-in for the driver that the CUDA toolkit has in its `stubs` folder.
_STUB_DRIVER_FILE = re.compile(r"libcuda\.so(\.1)?")
# Such as libcuda.so.535.104.05. The Windows driver's file under WSL2 is libcuda.so.1.1, and does not match.
_LINUX_DRIVER_FILE = re.compile(r"libcuda\.so\.\d{3,}\.[\d.]+")
# A path in ld.so.cache, such as /usr/local/cuda/lib64/libcudart.so.11.0. The group is its folder.
_LOADER_CACHE_ENTRY = re.compile(r"\0(/[^\0]*)/libcu(?:da|dart|blas|dnn)\.so[\d.]*(?=\0)")
_WSL_DRIVER_FOLDER = "/usr/lib/wsl"


def check_search_path(host: Host, variables: Mapping[str, str], root: Path = Path("/")) -> Iterator[Finding]:
    """Report the copies on the user's library path, and in the loader's cache under `root`."""
    variable = "PATH" if system_of(host.platform) == "win" else "LD_LIBRARY_PATH"
    entries = variables.get(variable, "").split(os.pathsep)
    user_folders = _resolve_folders(Path(entry.strip('"')) for entry in entries if entry)
    cached_folders = _resolve_folders(_read_loader_cache(root))
    system_folders = [folder for folder in cached_folders if folder not in user_folders]
    all_folders = user_folders + system_folders

    user_copies = _list_files(_outside_active_environment(user_folders, variables), _CUDA_FILE)
    if user_copies:
        yield make_finding("stray-cuda", user_copies, variable=variable)

    system_copies = _list_files(system_folders, _CUDA_FILE)
    if system_copies:
        yield make_finding("stray-cuda/system", system_copies, variable=variable)

    stub_folders = [folder for folder in all_folders if folder.name == "stubs"]
    stubs = _list_files(stub_folders, _STUB_DRIVER_FILE)
    if stubs:
        yield make_finding("stub-libcuda", stubs, variable=variable)

    if host.wsl:
        linux_folders = [folder for folder in all_folders if _WSL_DRIVER_FOLDER not in folder.as_posix()]
        linux_drivers = _list_files(linux_folders, _LINUX_DRIVER_FILE)
        if linux_drivers:
            yield make_finding("wsl-linux-driver", linux_drivers)


def _outside_active_environment(folders: Sequence[Path], variables: Mapping[str, str]) -> list[Path]:
    """Leave out the folders of an activated environment, whose libraries belong on the path."""
    prefixes = [Path(variables[name]) for name in ("CONDA_PREFIX", "VIRTUAL_ENV") if variables.get(name)]
    outside = list(folders)
    for prefix in _resolve_folders(prefixes):
        outside = [folder for folder in outside if not folder.is_relative_to(prefix)]
    return outside


def _read_loader_cache(root: Path) -> list[Path]:
    """Return the folders in which ldconfig has found CUDA or the driver."""
    try:
        cache = os.fsdecode((root / "etc" / "ld.so.cache").read_bytes())
    except (OSError, ValueError):
        return []
    return [root / folder.lstrip("/") for folder in _LOADER_CACHE_ENTRY.findall(cache)]


def _resolve_folders(folders: Iterable[Path]) -> list[Path]:
    """Follow each folder's links, and drop repeats."""
    return list(dict.fromkeys(Path(os.path.realpath(folder)) for folder in folders))


def _list_files(folders: Iterable[Path], pattern: re.Pattern[str]) -> str:
    """Write a line for each folder that has matching files, with the longest name of each library."""
    lines = []
    for folder in folders:
        try:
            names = [entry.name for entry in folder.iterdir() if pattern.fullmatch(entry.name)]
        except OSError:
            continue
        full_names = [name for name in names if not _has_longer_name(name, names)]
        if full_names:
            lines.append(f"{folder}: {', '.join(sorted(full_names))}")
    return "\n".join(lines)


def _has_longer_name(name: str, names: Iterable[str]) -> bool:
    """Tell whether another name adds to this one's version, as libcudnn.so.8.1 does to libcudnn.so.8."""
    return any(other.startswith(f"{name}.") for other in names)
