"""This module copies many small files quickly, and clones files where the file system can.

A clone is a copy that takes no space until one of the two is changed. APFS, Btrfs and XFS can make one.
"""

# Over 20,000 files, pathlib would take longer than the system calls.
# ruff: noqa: PTH108, PTH123

import errno
import os
import shutil
import stat
import sys
from collections.abc import Callable
from functools import cache

_SMALL_FILE_BYTES = 2**20
_FICLONE = 0x40049409  # Linux's request for a clone
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_CREATE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
# After these, a copy would fail too, or would write into the source through an existing link.
_ERRNOS_THAT_COPYING_CANNOT_FIX = (errno.EEXIST, errno.ENOENT, errno.ENOSPC, errno.EDQUOT)


def copy_file(source: str, copy: str, status: os.stat_result) -> None:
    """Copy a file with its date. `status` is the source's. Raise FileExistsError if the name is taken.

    For a small file, this makes fewer system calls than `shutil.copy2` does.
    """
    descriptor = os.open(copy, _CREATE_FLAGS, _mode_for_copy(status))
    try:
        is_copied = status.st_size <= _SMALL_FILE_BYTES and _write_whole(source, descriptor, status.st_size)
    finally:
        os.close(descriptor)
    if not is_copied:
        shutil.copyfile(source, copy)
    _copy_dates(copy, status)


def clone_file(source: str, clone: str, status: os.stat_result) -> bool:
    """Clone a file with its date, and tell whether the file system could.

    `status` is the source's. Raise FileExistsError if the name is taken.
    """
    if sys.platform == "darwin":
        if os.path.lexists(clone):
            raise FileExistsError(clone)
        return _load_clonefile()(os.fsencode(source), os.fsencode(clone), 0) == 0
    if sys.platform != "linux":
        return False
    import fcntl  # Windows does not have it

    descriptor = os.open(clone, _CREATE_FLAGS, _mode_for_copy(status))
    try:
        with open(source, "rb", buffering=0) as file:
            fcntl.ioctl(descriptor, _FICLONE, file.fileno())
    except OSError:
        os.unlink(clone)
        return False
    finally:
        os.close(descriptor)
    _copy_dates(clone, status)
    return True


def link_or_copy(source: str, link: str) -> None:
    """Make a hard link, or a copy where there can be none. Raise FileExistsError if the name is taken."""
    try:
        os.link(source, link)
    except OSError as error:
        if error.errno in _ERRNOS_THAT_COPYING_CANNOT_FIX:
            raise
        if os.path.lexists(link):
            raise FileExistsError(link) from error
        shutil.copy2(source, link)  # with its time, which bytecode is checked against


@cache
def _load_clonefile() -> Callable[[bytes, bytes, int], int]:
    import ctypes  # slow to import, and only macOS needs it

    return ctypes.CDLL(None).clonefile


def _write_whole(source: str, descriptor: int, size: int) -> bool:
    """Copy a file with one read and one write, and tell whether that was enough."""
    source_descriptor = os.open(source, _READ_FLAGS)
    try:
        return os.write(descriptor, os.read(source_descriptor, size)) == size
    finally:
        os.close(source_descriptor)


def _mode_for_copy(status: os.stat_result) -> int:
    """Return the source's mode, with the owner's right to write: a copy is the owner's to change."""
    return stat.S_IMODE(status.st_mode) | stat.S_IWUSR


def _copy_dates(path: str, status: os.stat_result) -> None:
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
