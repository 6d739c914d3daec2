"""Copies of CUDA and of the driver's library that any process on this machine could load."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from tfenv.diagnose.catalog import finding
from tfenv.diagnose.finding import Finding
from tfenv.host.model import Host
from tfenv.platforms import system_of

_CUDA_FILE = re.compile(r"libcu(dart|blas|dnn)\.so\.[\d.]+|cu(dart|blas|dnn)64_\d+\.dll", re.IGNORECASE)
# A Linux driver's file carries its version. The Windows driver's under WSL2 is libcuda.so.1.1.
_LINUX_DRIVER_FILE = re.compile(r"libcuda\.so\.\d{3,}\.[\d.]+")
_CACHED_FOLDER = re.compile(r"\0(/[^\0]*)/libcu(?:da|dart|blas|dnn)\.so[\d.]*(?=\0)")
_WSL_FOLDER = "/usr/lib/wsl"


def search_path_findings(
    host: Host, variables: Mapping[str, str], root: Path = Path("/")
) -> Iterator[Finding]:
    variable = "PATH" if system_of(host.platform) == "win" else "LD_LIBRARY_PATH"
    chosen = _distinct(
        Path(entry.strip('"')) for entry in variables.get(variable, "").split(os.pathsep) if entry
    )
    system = [folder for folder in _distinct(_cached_folders(root)) if folder not in chosen]
    # An activated environment's own libraries belong on the path.
    active = _distinct(
        Path(variables[name]) for name in ("CONDA_PREFIX", "VIRTUAL_ENV") if variables.get(name)
    )
    foreign = [folder for folder in chosen if not any(map(folder.is_relative_to, active))]

    for key, folders in (("stray-cuda", foreign), ("stray-cuda/system", system)):
        if copies := _listing(folders, _CUDA_FILE):
            yield finding(key, copies, variable=variable)
    stubs = [folder for folder in (*chosen, *system) if folder.name == "stubs"]
    if copies := _listing(stubs, re.compile(r"libcuda\.so(\.1)?")):
        yield finding("stub-libcuda", copies, variable=variable)
    if host.wsl:
        outside = [folder for folder in (*chosen, *system) if _WSL_FOLDER not in folder.as_posix()]
        if copies := _listing(outside, _LINUX_DRIVER_FILE):
            yield finding("wsl-linux-driver", copies)


def _cached_folders(root: Path) -> list[Path]:
    try:
        cache = os.fsdecode((root / "etc" / "ld.so.cache").read_bytes())
    except (OSError, ValueError):
        return []
    return [root / folder.lstrip("/") for folder in _CACHED_FOLDER.findall(cache)]


def _distinct(folders: Iterable[Path]) -> list[Path]:
    return list(dict.fromkeys(Path(os.path.realpath(folder)) for folder in folders))


def _listing(folders: Iterable[Path], pattern: re.Pattern[str]) -> str:
    """A line for each folder that holds such files, with the fullest name of each library."""
    lines = []
    for folder in folders:
        try:
            names = [entry.name for entry in folder.iterdir() if pattern.fullmatch(entry.name)]
        except OSError:
            continue
        fullest = [name for name in names if not any(other.startswith(f"{name}.") for other in names)]
        if fullest:
            lines.append(f"{folder}: {', '.join(sorted(fullest))}")
    return "\n".join(lines)
