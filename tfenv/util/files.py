"""This module writes files whole or not at all, and deletes folders safely."""

import errno
import os
import shutil
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

from tfenv.util.mounts import find_mounts_in

DRAFT_SUFFIX = ".tmp"  # marks a file that is still being written

_PAUSES_BETWEEN_RENAMES = (0.05, 0.1, 0.25, 0.5, 1.0)  # in seconds
_LONG_PATH_PREFIX = "\\\\?\\"  # \\?\C:\folder
_NETWORK_SHARE_PREFIX = "\\\\"  # \\server\share


def write_atomically(path: Path, text: str | bytes) -> None:
    """Replace a file in one step. This never writes through a link, which may lead into the cache."""
    content = text.encode() if isinstance(text, str) else text
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}{DRAFT_SUFFIX}")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        rename(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def rename(source: Path, destination: Path) -> None:
    """Rename a file or folder. If that is refused, go on trying for two seconds.

    Windows refuses while any program has a file open there, and a virus scanner opens each new file.
    """
    for pause in _PAUSES_BETWEEN_RENAMES:
        with suppress(PermissionError):
            source.replace(destination)
            return
        time.sleep(pause)
    source.replace(destination)


def delete_tree(path: Path) -> None:
    """Delete a file or folder, read-only parts included, without following a link out of it.

    If a part cannot be deleted, delete the rest, and then raise the first error. If anything is mounted in
    the folder, delete nothing.
    """
    path = long_path(path)
    if _is_link(path) or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    mounts = find_mounts_in(path)
    if mounts:
        raise OSError(errno.EBUSY, "A folder is mounted here, so it cannot be deleted", str(mounts[0]))

    errors = []

    def try_harder(_action: object, name: str, _error: object) -> None:
        try:
            _delete_read_only(Path(name))
        except OSError as error:
            errors.append(error)

    if sys.version_info >= (3, 12):
        shutil.rmtree(path, onexc=try_harder)
    else:
        shutil.rmtree(path, onerror=try_harder)
    if errors and os.path.lexists(path):
        raise errors[0]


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


def _delete_read_only(path: Path) -> None:
    """Delete what `shutil.rmtree` could not, after making it writable."""
    _give_owner_access(path.parent)
    if not os.path.lexists(path):
        return
    if path.is_dir() and not _is_link(path):
        _give_owner_access(path)
        shutil.rmtree(path)
        return
    if os.name == "nt" and not _is_link(path):
        path.chmod(stat.S_IWRITE)  # Windows will not delete a read-only file
    path.unlink()


def _give_owner_access(folder: Path) -> None:
    """Add the owner's permissions. Those of others stay, since this may be a folder of the user's."""
    with suppress(OSError):  # if it matters, the deletion fails and names the file
        folder.chmod(folder.stat().st_mode | stat.S_IRWXU)
