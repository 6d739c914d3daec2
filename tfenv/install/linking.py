"""This module hard-links cached files into an environment."""

# Over 20,000 files, pathlib would take longer than the system calls.
# ruff: noqa: PTH103, PTH108

import errno
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from tfenv.cache.entries import CacheEntry
from tfenv.cache.tree import SealedTree
from tfenv.cache.wheel_folders import find_wheel_folders
from tfenv.install.layout import Layout
from tfenv.util.files import long_path

# After these, a copy would fail too, or would write into the cache through an existing link.
_ERRNOS_THAT_COPYING_CANNOT_FIX = (errno.EEXIST, errno.ENOENT, errno.ENOSPC, errno.EDQUOT)
# A conda package that suits any Python keeps its modules in this folder.
_NOARCH_FOLDER = "site-packages/"


def link_files(cached_folder: Path, prefix: Path, links: Mapping[str, str]) -> None:
    """Hard-link files into a prefix, or copy them where the file system allows no link.

    `links` maps each name in the cached folder to a name in the prefix.
    """
    cached_root = f"{cached_folder}{os.sep}"
    installed_root = f"{long_path(prefix)}{os.sep}"
    existing_folders = set()
    for cached_name, installed_name in links.items():
        cached = cached_root + cached_name.replace("/", os.sep)
        installed = installed_root + installed_name.replace("/", os.sep)
        folder = installed.rpartition(os.sep)[0]
        if folder not in existing_folders:
            os.makedirs(folder, exist_ok=True)
            existing_folders.add(folder)
        try:
            _link_or_copy(cached, installed)
        except FileExistsError:
            os.unlink(installed)  # two packages ship it, and writing to it would change the cache
            _link_or_copy(cached, installed)


def link_bytecode(
    entries: Iterable[CacheEntry],
    trees: Mapping[CacheEntry, SealedTree],
    bytecode: Mapping[CacheEntry, SealedTree],
    layout: Layout,
) -> None:
    """Link the bytecode of each entry that has some, beside the modules that it was compiled from."""
    for entry in entries:
        if entry not in bytecode:
            continue
        compiled = bytecode[entry]
        if entry.is_conda:
            links = {name: _path_in_conda_prefix(name, layout) for name in compiled.files}
            link_files(compiled.root, layout.conda_prefix, links)
        else:
            links = _wheel_bytecode_links(entry, trees[entry], compiled, layout)
            link_files(compiled.root, layout.prefix, links)


def _path_in_conda_prefix(name: str, layout: Layout) -> str:
    if name.startswith(_NOARCH_FOLDER):
        return f"{layout.site_packages}/{name.removeprefix(_NOARCH_FOLDER)}"
    return name


def _wheel_bytecode_links(
    entry: CacheEntry, tree: SealedTree, compiled: SealedTree, layout: Layout
) -> dict[str, str]:
    folders = find_wheel_folders(entry, tree)
    links = {}
    for name in compiled.files:
        path = folders.path_in_site_packages(name)
        if path:
            links[name] = f"{layout.site_packages}/{path}"
    return links


def _link_or_copy(cached: str, installed: str) -> None:
    try:
        os.link(cached, installed)
    except OSError as error:
        if error.errno in _ERRNOS_THAT_COPYING_CANNOT_FIX:
            raise
        if os.path.lexists(installed):
            raise FileExistsError(installed) from error
        shutil.copy2(cached, installed)  # with its time, which the bytecode is checked against
