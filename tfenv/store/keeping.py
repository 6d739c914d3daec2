"""This module keeps the new environment of an interrupted replacement, if the user has worked in it.

A kill during the test leaves an environment that works. Days can pass before a command rolls it back.
The caller needs `exclusive_access`.
"""

import filecmp
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.store.environment import Environment
from tfenv.store.names import nearest_valid_name
from tfenv.store.registry import register_prefix
from tfenv.util.files import long_path, rename, write_atomically

_CONDA_HISTORY = Path("conda-meta", "history")  # tfenv writes it after the build


def has_new_work(environment: Environment) -> bool:
    """Tell whether a finished successor has a file from after its build, which the old environment lacks."""
    if not environment.is_ready:
        return False
    built_at = environment.ready_file.stat().st_mtime_ns
    new_root, old_root = long_path(environment.prefix), long_path(environment.previous_dir)
    for folder, subfolders, names in os.walk(new_root):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        for path in (Path(folder, name) for name in names):
            if not _was_written_after(path, built_at):
                continue
            name = path.relative_to(new_root)
            if name != _CONDA_HISTORY and not _has_same_content(path, old_root / name):
                return True
    return False


def keep_successor(environment: Environment) -> Environment:
    """Make the successor an environment of its own, beside its folder, and return that environment."""
    old_name = nearest_valid_name(environment.prefix.name)
    kept = Environment(environment.prefix.with_name(f"{old_name}-kept-{os.urandom(2).hex()}"))
    with suppress(BadRequest):  # its files are kept even if its record is damaged
        _give_own_record(Environment(environment.prefix), kept.prefix.name)
    with suppress(OSError):  # tfenv's home may be read-only
        register_prefix(kept.prefix)
    rename(environment.prefix, kept.prefix)
    return kept


def _give_own_record(successor: Environment, name: str) -> None:
    """Take the successor out of its project, and date it so that it is not chosen as the newest."""
    record = replace(
        successor.record,
        name=name,
        project=None,
        project_link=None,
        built_inside_project=False,
        made_folder=True,
        built_in=str(successor.prefix),
    )
    write_atomically(successor.record_file, record.render())
    earlier = Environment(successor.previous_dir).record_file.stat().st_mtime - 1
    os.utime(successor.record_file, (earlier, earlier))


def _was_written_after(path: Path, moment: int) -> bool:
    status = path.lstat()
    # A file that was moved here keeps its date, but its status changes. So does that of a shared file.
    return status.st_mtime_ns > moment or (status.st_nlink == 1 and status.st_ctime_ns > moment)


def _has_same_content(first: Path, second: Path) -> bool:
    try:
        return filecmp.cmp(first, second, shallow=False)
    except OSError:
        return False
