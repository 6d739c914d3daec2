"""This module puts cached files into an environment, so that a change there reaches no other.

Each file is a clone where the file system can make one. Elsewhere it is a copy, except for large binaries
and bytecode, which are hard links. Python replaces bytecode, and never edits it.

The child process that links conda packages uses it too, so it imports little.
"""

# Over 20,000 files, pathlib would take longer than the system calls.
# ruff: noqa: PTH103, PTH108

import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from tfenv.cache.sharing import is_large_binary
from tfenv.util.copying import clone_file, copy_file, link_or_copy
from tfenv.util.files import long_path

_BYTECODE_SUFFIX = ".pyc"


def place_files(cached_folder: Path, prefix: Path, links: Mapping[str, str]) -> None:
    """Put files into a prefix. `links` maps each name in the cached folder to a name in the prefix."""
    placer = _FilePlacer()
    existing_folders = set()
    for cached, installed in _full_paths(cached_folder, prefix, links):
        folder = installed.rpartition(os.sep)[0]
        if folder not in existing_folders:
            os.makedirs(folder, exist_ok=True)
            existing_folders.add(folder)
        try:
            placer.place(cached, installed)
        except FileExistsError:
            os.unlink(installed)  # two packages ship it, and writing to it might change the cache
            placer.place(cached, installed)


def unshare_files(cached_folder: Path, prefix: Path, links: Mapping[str, str]) -> None:
    """Replace the hard links that another installer has made with the files that `place_files` would."""
    placer = _FilePlacer()
    for cached, installed in _full_paths(cached_folder, prefix, links):
        if _is_wrongly_shared(cached, installed):
            try:
                os.unlink(installed)
            except PermissionError:
                continue  # Windows keeps a DLL that an environment of an earlier tfenv is running
            placer.place(cached, installed)


def _full_paths(cached_folder: Path, prefix: Path, links: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    cached_root = f"{cached_folder}{os.sep}"
    installed_root = f"{long_path(prefix)}{os.sep}"
    for cached_name, installed_name in links.items():
        cached = cached_root + cached_name.replace("/", os.sep)
        yield cached, installed_root + installed_name.replace("/", os.sep)


def _is_wrongly_shared(cached: str, installed: str) -> bool:
    """Tell whether a file is a hard link into the cache, and of a kind that people edit."""
    if installed.endswith(_BYTECODE_SUFFIX):
        return False
    try:
        status = os.lstat(installed)
    except (FileNotFoundError, NotADirectoryError):
        return False  # a package's description of itself is not installed
    is_hard_link = stat.S_ISREG(status.st_mode) and os.path.samestat(status, os.lstat(cached))
    return is_hard_link and not is_large_binary(cached, status.st_size)


class _FilePlacer:
    """A maker of an environment's files, which stops trying to clone once that has failed."""

    def __init__(self) -> None:
        self._can_clone = True

    def place(self, cached: str, installed: str) -> None:
        """Clone, link or copy a file. Raise FileExistsError if the name is taken."""
        if installed.endswith(_BYTECODE_SUFFIX):
            link_or_copy(cached, installed)
            return
        status = os.lstat(cached)
        self._can_clone = self._can_clone and clone_file(cached, installed, status)
        if self._can_clone:
            return
        if is_large_binary(cached, status.st_size):
            link_or_copy(cached, installed)
        else:
            copy_file(cached, installed, status)
