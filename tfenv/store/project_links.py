"""This module tells whether a folder is the project that an environment was made for.

A path is not enough, since a folder can be renamed and another can take its name. So the project's folder
gets a marker file with a random id, which travels with it. A copy of the folder has the same marker, and
differs in its inode: the number by which the file system knows a folder, and which a rename keeps.

git ignores the marker, so `git clean` deletes it and a fresh clone has none. A folder with no marker counts
as the same project if it is at the same path and has a lock, unless the old folder is found beside it.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from tfenv.store.paths import real_path
from tfenv.store.record import RECORD_FORMAT, EnvironmentRecord, ProjectLink
from tfenv.util.files import write_atomically

MARKER_FOLDER = ".tfenv-project"

_MARKER_FILE = "id.json"
_GITIGNORE = "# tfenv uses this folder to find the project's environment on this machine.\n*\n"


def link_to_project(directory: Path) -> ProjectLink | None:
    """Give a project's folder a marker if it has none. Return None if the folder cannot be written to."""
    try:
        marker_id = read_marker(directory) or _write_marker(directory)
        status = directory.stat()
    except OSError:
        return None
    return ProjectLink(marker_id, status.st_dev, status.st_ino)


def read_marker(directory: Path) -> str | None:
    """Return the id in a folder's marker, or None if it has no marker that can be read."""
    try:
        return str(json.loads((directory / MARKER_FOLDER / _MARKER_FILE).read_bytes())["id"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None


def find_linked_folder(record: EnvironmentRecord) -> Path | None:
    """Return the folder of an environment's project, if that project is still where the record says."""
    if record.project is None:
        return None
    directory = Path(record.project)
    if _stat(directory) is None:
        return None
    link, marker_id = record.project_link, read_marker(directory)
    if link is None or marker_id == link.id:
        return directory
    looks_like_a_clone = marker_id is None and os.path.lexists(directory / record.lock_name)
    if looks_like_a_clone and not _has_linked_neighbour(directory, link):
        return directory
    return None


def has_marker_in_place(record: EnvironmentRecord) -> bool:
    """Tell whether the project's marker is where the record says. If so, the record needs no update."""
    if record.project is None or record.project_link is None:
        return False
    return read_marker(Path(record.project)) == record.project_link.id


def is_project_at(record: EnvironmentRecord, directory: Path) -> bool:
    """Tell whether the environment's project has stayed in this folder."""
    linked_folder = find_linked_folder(record)
    if linked_folder is None:
        return False
    if linked_folder == real_path(directory):
        return True
    # One folder can have two paths: through a second mount, or where upper and lower case count as the same.
    linked_status, status = _stat(linked_folder), _stat(directory)
    return bool(linked_status and status and status.st_ino and os.path.samestat(linked_status, status))


def has_project_moved_to(record: EnvironmentRecord, directory: Path) -> bool:
    """Tell whether the environment's project has left its old place, and is now this folder."""
    link = record.project_link
    if link is None or read_marker(directory) != link.id:
        return False
    if has_marker_in_place(record):
        return False  # the project is still in its old place, so this folder is a copy
    status = _stat(directory)
    if status is None:
        return False
    if status.st_ino == link.inode:
        return True
    # A move to another disk gives a new inode, so there the marker must be enough.
    return status.st_dev != link.device and find_linked_folder(record) is None


def _has_linked_neighbour(directory: Path, link: ProjectLink) -> bool:
    """Tell whether the linked folder lies beside this one, as it does after a rename."""
    with suppress(OSError):
        for neighbour in directory.parent.iterdir():
            status = _stat(neighbour)
            if status and status.st_ino == link.inode and read_marker(neighbour) == link.id:
                return True
    return False


def _write_marker(directory: Path) -> str:
    marker_id = os.urandom(16).hex()
    folder = directory / MARKER_FOLDER
    write_atomically(folder / ".gitignore", _GITIGNORE)
    write_atomically(folder / _MARKER_FILE, json.dumps({"format": RECORD_FORMAT, "id": marker_id}))
    return marker_id


def _stat(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None
