"""This module writes files whole or not at all, and deletes folders safely."""

import os
import shutil
import stat
import sys
from pathlib import Path

DRAFT_SUFFIX = ".tmp"  # marks a file that is still being written

_LONG_PATH_PREFIX = "\\\\?\\"  # \\?\C:\folder
_NETWORK_SHARE_PREFIX = "\\\\"  # \\server\share


def write_atomically(path: Path, text: str | bytes) -> None:
    """Replace a file in one step. This never writes through a hard link into the cache."""
    content = text.encode() if isinstance(text, str) else text
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}{DRAFT_SUFFIX}")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def delete_tree(path: Path) -> None:
    """Delete a file or folder, read-only parts included, without following a link out of it."""
    path = long_path(path)
    if _is_link(path) or not path.is_dir():
        path.unlink(missing_ok=True)
    elif sys.version_info >= (3, 12):
        shutil.rmtree(path, onexc=_delete_read_only)
    else:
        shutil.rmtree(path, onerror=_delete_read_only)


def long_path(path: Path) -> Path:
    """Return the spelling of a path that Windows does not limit to 260 characters."""
    absolute = os.path.abspath(path)  # noqa: PTH100 - resolve() would follow a link
    if sys.platform != "win32" or absolute.startswith(_LONG_PATH_PREFIX):
        return path
    if absolute.startswith(_NETWORK_SHARE_PREFIX):
        share = absolute.removeprefix(_NETWORK_SHARE_PREFIX)
        return Path(rf"{_LONG_PATH_PREFIX}UNC\{share}")
    return Path(_LONG_PATH_PREFIX + absolute)


def _is_link(path: Path) -> bool:
    """Tell whether a path is a symbolic link or a Windows junction, which `Path.is_symlink` misses."""
    try:
        path.readlink()
    except (OSError, ValueError):
        return False
    return True


def _delete_read_only(_action: object, name: str, _error: object) -> None:
    """Delete what `shutil.rmtree` could not, after making it writable."""
    path = Path(name)
    if not os.path.lexists(path):
        return
    path.parent.chmod(stat.S_IRWXU)
    if path.is_dir() and not _is_link(path):
        path.chmod(stat.S_IRWXU)
        shutil.rmtree(path)
        return
    if os.name == "nt" and not _is_link(path):
        path.chmod(stat.S_IWRITE)  # Windows will not delete a read-only file
    path.unlink()
