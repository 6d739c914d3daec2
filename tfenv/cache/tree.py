"""Folders in the cache that environments link to, and the seal that shows them to be unchanged.

An installed file and its cached twin are one file, so an edit in an environment reaches the cache.
A seal lists each file's size, time and mode: checking it takes one `stat` a file and reads none.
"""

# Over 20,000 files, pathlib would take longer than the system calls.
# ruff: noqa: PTH101, PTH103, PTH108, PTH118

import errno
import json
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tfenv.util.files import delete_tree, write_atomically

_FORMAT = 1


@dataclass(frozen=True)
class Tree:
    root: Path
    files: tuple[str, ...]  # relative, with forward slashes
    stamp: int = 0  # differs each time that the folder is made anew


def seal_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.seal.json")


def emptied(folder: Path) -> Path:
    """Make the folder anew. Until it is sealed, it counts for nothing."""
    seal_of(folder).unlink(missing_ok=True)
    delete_tree(folder)
    folder.mkdir(parents=True)
    return folder


def seal(folder: Path, *, made_from: int = 0) -> Tree:
    """Record the folder as complete. `made_from` is the stamp of the tree that it depends on."""
    files = {}
    for name in walk(folder):
        path = os.path.join(folder, name.replace("/", os.sep))
        status = os.lstat(path)
        # One file serves private and shared environments alike; their folders follow the umask.
        mode = 0o755 if status.st_mode & stat.S_IXUSR else 0o644
        if os.name != "nt" and stat.S_ISREG(status.st_mode) and stat.S_IMODE(status.st_mode) != mode:
            os.chmod(path, mode)
            status = os.lstat(path)
        files[name] = [status.st_size, status.st_mtime_ns, status.st_mode]
    stamp = int.from_bytes(os.urandom(6), "big")
    record = {"format": _FORMAT, "stamp": stamp, "made_from": made_from, "files": files}
    write_atomically(seal_of(folder), json.dumps(record, separators=(",", ":")))
    return Tree(folder, tuple(files), stamp)


def intact(folder: Path, *, made_from: int = 0) -> Tree | None:
    """The folder, if it is still as it was sealed."""
    root = f"{folder}{os.sep}"
    try:
        record = json.loads(seal_of(folder).read_bytes())
        if record["format"] != _FORMAT or record["made_from"] != made_from:
            return None
        for name, expected in record["files"].items():
            status = os.lstat(root + name.replace("/", os.sep))
            if [status.st_size, status.st_mtime_ns, status.st_mode] != expected:
                return None
        return Tree(folder, tuple(record["files"]), int(record["stamp"]))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        return None


def walk(folder: Path, under: str = "") -> Iterator[str]:
    """Every file and link below the folder. No link is followed."""
    with os.scandir(os.path.join(folder, under.replace("/", os.sep))) as listing:
        found = sorted((entry.name, entry.is_dir(follow_symlinks=False)) for entry in listing)
    for name, is_folder in found:
        if is_folder:
            yield from walk(folder, f"{under}{name}/")
        else:
            yield under + name


def link_files(source: Path, destination: Path, names: Iterable[tuple[str, str]]) -> None:
    """Hard-link each (from, to) pair of relative names, or copy where links are not to be had."""
    source_root, destination_root = f"{source}{os.sep}", f"{destination}{os.sep}"
    made = set()
    for old, new in names:
        origin, path = source_root + old.replace("/", os.sep), destination_root + new.replace("/", os.sep)
        if (parent := path.rpartition(os.sep)[0]) not in made:
            os.makedirs(parent, exist_ok=True)
            made.add(parent)
        try:
            _link_or_copy(origin, path)
        except FileExistsError:
            os.unlink(path)  # two packages ship it, and writing to it would change the cache
            _link_or_copy(origin, path)


def _link_or_copy(origin: str, path: str) -> None:
    try:
        os.link(origin, path)
    except OSError as error:
        if error.errno in (errno.EEXIST, errno.ENOENT, errno.ENOSPC, errno.EDQUOT):
            raise
        if os.path.lexists(path):
            raise FileExistsError(path) from error
        shutil.copy2(origin, path)  # with its time, which the bytecode is checked against
