"""This module asks the system which folders are mounted where, and whether programs may run on them."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from tfenv.util.paths import find_nearest_folder


def find_mounts_in(folder: Path) -> list[Path]:
    """Return the mount points at and below a folder.

    Only the system's own table shows them all: `os.path.ismount` misses a bind mount of the same disk.
    """
    if sys.platform == "win32":
        return []  # a mount point is a kind of link there, and no deletion follows a link
    import psutil  # slow to import

    real_folder = folder.resolve()
    mounts: set[Path] = set()
    with suppress(FileNotFoundError):  # a chroot may have no table
        mounts = {Path(partition.mountpoint) for partition in psutil.disk_partitions(all=True)}
    return sorted(mount for mount in mounts if mount.is_relative_to(real_folder))


def is_on_noexec_mount(path: Path) -> bool:
    """Tell whether the disk that holds a path, or would hold it, is mounted so that no program can run."""
    if sys.platform != "linux":
        return False
    return bool(os.statvfs(find_nearest_folder(path)).f_flag & os.ST_NOEXEC)
