"""This module refuses, before any download, an environment that the disks cannot hold."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from tfenv.cache.entries import CacheEntry, cache_entries, missing_archive_bytes, missing_bytes, packages_dir
from tfenv.cache.tree import seal_path
from tfenv.errors import TfenvError
from tfenv.lock.model import PlatformLock
from tfenv.progress import format_size
from tfenv.util.paths import find_nearest_folder

# Locks give only the packed size. CUDA and TensorFlow unpack to between 1.5 and 2.5 times that.
_UNPACKED_RATIO = 2
# What an environment has a copy of: every file but its large binaries and its bytecode.
_UNSHARED_BYTES = 400 * 10**6


def check_space(platform_lock: PlatformLock, prefix: Path | None) -> None:
    """Raise an error if the cache or the prefix has too little room. With no prefix, count only downloads."""
    cache_folder = find_nearest_folder(packages_dir())
    if prefix is None:
        _require_space(cache_folder, missing_archive_bytes(platform_lock), setting="TFENV_CACHE_DIR")
        return

    entries = cache_entries(platform_lock)
    still_packed = [entry for entry in entries if not os.path.lexists(seal_path(entry.unpacked_folder))]
    # The archives count, since each is deleted only when its files are complete.
    cache_bytes = missing_bytes(platform_lock) + _estimate_unpacked_bytes(still_packed)
    environment_bytes = _estimate_unpacked_bytes(entries)
    prefix_folder = find_nearest_folder(prefix)
    if prefix_folder.stat().st_dev == cache_folder.stat().st_dev:
        cache_bytes += min(_UNSHARED_BYTES, environment_bytes)
        _require_space(cache_folder, cache_bytes, setting="TFENV_CACHE_DIR")
    else:
        # There are no hard links between file systems, so every file is copied.
        _require_space(cache_folder, cache_bytes, setting="TFENV_CACHE_DIR")
        _require_space(prefix_folder, environment_bytes, setting="`--prefix` or TFENV_HOME")


def _estimate_unpacked_bytes(entries: Sequence[CacheEntry]) -> int:
    return sum(entry.archive_bytes for entry in entries) * _UNPACKED_RATIO


def _require_space(folder: Path, needed_bytes: int, *, setting: str) -> None:
    """Raise an error if the folder's disk is too full. `setting` is how the user chooses another disk."""
    free_bytes = shutil.disk_usage(folder).free
    if needed_bytes > free_bytes:
        raise TfenvError(
            f"Too little disk space: about {format_size(needed_bytes)} is needed in {folder}, "
            f"and {format_size(free_bytes)} is free",
            hint=f"Free some space (`tfenv cache clean` may help), or choose a larger disk with {setting}.",
        )
