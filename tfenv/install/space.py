"""Refuses, before any download, an environment that the disks cannot hold."""

import os
import shutil
from collections import Counter
from pathlib import Path

from tfenv.cache.entries import entries_of, packages_dir
from tfenv.cache.tree import seal_of
from tfenv.errors import TfenvError
from tfenv.lock.model import PlatformLock
from tfenv.progress import format_size

# Locks give only the packed size. CUDA and TensorFlow unpack to between 1.5 and 2.5 times that.
_UNPACKED_RATIO = 2
_OWN_FILES = 60 * 10**6  # folders, records, and the files that have the prefix written into them


def check_space(locked: PlatformLock, prefix: Path | None) -> None:
    """With no prefix, count the downloads alone."""
    entries = entries_of(locked)
    cache = _nearest_folder(packages_dir())
    needs = Counter({cache: sum(entry.missing_bytes for entry in entries)})
    if prefix:
        sizes = {entry: (entry.package.size or 0) * _UNPACKED_RATIO for entry in entries}
        needs[cache] += sum(
            size for entry, size in sizes.items() if not os.path.lexists(seal_of(entry.unpacked))
        )
        home = _nearest_folder(prefix)
        own = min(_OWN_FILES, sum(sizes.values()))
        if home.stat().st_dev == cache.stat().st_dev:
            needs[cache] += own
        else:
            needs[home] += sum(sizes.values())  # no hard links between file systems
    for folder, need in needs.items():
        if need > (free := shutil.disk_usage(folder).free):
            raise TfenvError(
                f"Too little disk space: about {format_size(need)} is needed in {folder}, "
                f"and {format_size(free)} is free",
                hint="Free some space (`tfenv cache clean` may help), or choose a larger disk with "
                f"{'TFENV_CACHE_DIR' if folder == cache else '`--prefix` or TFENV_HOME'}.",
            )


def _nearest_folder(path: Path) -> Path:
    path = path.absolute()
    return next((folder for folder in (path, *path.parents) if os.path.isdir(folder)), path)  # noqa: PTH112
