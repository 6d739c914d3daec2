"""This module sums up what one of tfenv's environments holds, so that it can be compared with its lock."""

import re
from pathlib import Path

from tfenv.cache.tree import walk_files
from tfenv.install.conda_setup import find_setup_files
from tfenv.install.installed_packages import (
    Distribution,
    all_distributions_in,
    conda_packages,
    find_site_packages,
)
from tfenv.install.layout import base_prefix
from tfenv.platforms import LINUX, META_FOLDER, WINDOWS, is_virtual_environment

# What tfenv, venv, conda and uv write beside the packages.
_TOOL_FILES = {".gitignore", ".guard", ".lock", "CACHEDIR.TAG", "lib64", "pip.conf", "pip.ini", "pyvenv.cfg"}
_TOOL_FOLDERS = (f"{META_FOLDER}/", "conda-meta/")
# Matches the programs that venv makes, such as `python3.11` and `pythonw.exe`. Python 3.14 adds one with pi.
_VENV_PROGRAM = re.compile(r"(de)?activate(\..+)?|(py|\N{MATHEMATICAL ITALIC SMALL PI})thon[\d.mtw]*(\.exe)?")
# conda does not build with these, so metadata that names one has replaced a conda package's own.
INSTALLERS_OVER_CONDA = ("tfenv", "uv")


def read_installed_versions(prefix: Path) -> dict[tuple[str, str], str]:
    """Return each package's version, by its kind (`conda` or `pip`) and its name.

    The Python metadata that a conda package brings does not count as a `pip` package.
    A conda package whose record is damaged counts as missing.
    """
    versions = {}
    metadata_from_conda: set[str] = set()
    for conda_prefix in (prefix, base_prefix(prefix)):
        for package in conda_packages(conda_prefix).values():
            files = package.read_files()
            if files is None:
                continue
            versions["conda", package.name] = package.version
            if conda_prefix == prefix:
                metadata_from_conda |= _metadata_names(files)
    for distribution in _list_distributions(prefix):
        is_listed_by_conda = distribution.metadata_path.name in metadata_from_conda
        if not is_listed_by_conda or distribution.installer in INSTALLERS_OVER_CONDA:
            versions["pip", distribution.name] = distribution.read_stated_version()
    return versions


def find_foreign_files(prefix: Path) -> list[Path]:
    """Return the files that no package or tool put there, which are therefore the user's."""
    distributions = _list_distributions(prefix)
    metadata_paths = {distribution.metadata_path for distribution in distributions}
    owned_files = set(metadata_paths)  # an .egg-info can be a single file
    for distribution in distributions:
        owned_files.update(distribution.read_files())
    for package in conda_packages(prefix).values():
        owned_files.update(prefix / name for name in package.read_files() or ())
    owned_files.update(find_setup_files(prefix))

    is_venv = is_virtual_environment(prefix)
    found = []
    for name in walk_files(prefix):
        if _is_tool_file(name) or (is_venv and _is_venv_program(name)):
            continue
        path = prefix / name
        if path not in owned_files and path.parent not in metadata_paths:
            found.append(path)
    return found


def _list_distributions(prefix: Path) -> list[Distribution]:
    distributions = []
    for folder in find_site_packages(prefix):
        distributions += all_distributions_in(folder)
    return distributions


def _metadata_names(files: list[str]) -> set[str]:
    """Return the names of the `.dist-info` and `.egg-info` that these files are, or are inside."""
    names: set[str] = set()
    for file in files:
        if "-info" in file:
            names.update(part for part in file.split("/") if part.endswith("-info"))
    return names


def _is_tool_file(name: str) -> bool:
    return name in _TOOL_FILES or name.startswith(_TOOL_FOLDERS) or "__pycache__/" in name


def _is_venv_program(name: str) -> bool:
    """Tell whether venv made this file, such as `bin/python3.11`, `Scripts/pythonw.exe` or `Activate.ps1`."""
    folder, _, file_name = name.partition("/")
    if folder not in (LINUX.scripts_folder, WINDOWS.scripts_folder):
        return False
    if file_name.endswith((".dll", ".pyd")):  # before 3.7.2, venv on Windows also copied Python's libraries
        return True
    return _VENV_PROGRAM.fullmatch(file_name.lower()) is not None
