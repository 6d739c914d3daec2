"""This module seals the cached folders that environments link to, and checks that they are unchanged.

A large binary in an environment and its cached twin are one file, so a change to it reaches the cache.
A seal is a JSON file beside the folder that lists each file's size, time and mode. Checking it takes
one `stat` for each file, and reads none of them. A folder with no seal counts as absent.
"""

# Over 20,000 files, pathlib would take longer than the system calls.
# ruff: noqa: PTH101, PTH118

import json
import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tfenv.cache.sharing import is_large_binary
from tfenv.util.files import delete_tree, write_atomically

_SEAL_FORMAT = 1
_STAMP_BYTES = 6
# A missing file raises OSError. A seal that holds other JSON than tfenv wrote can raise any of the rest.
BROKEN_SEAL_ERRORS = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RecursionError,
    OverflowError,
)


@dataclass(frozen=True)
class SealedTree:
    """A cached folder whose files are as they were when it was sealed."""

    root: Path
    files: tuple[str, ...]  # relative to the root, with forward slashes
    stamp: int = 0  # a random number, which differs each time that the folder is made

    @cached_property
    def top_level_names(self) -> frozenset[str]:
        """The names of the files and folders that are directly in the root."""
        return frozenset(name.partition("/")[0] for name in self.files)


class Seal(NamedTuple):
    """What a seal's file holds."""

    stamp: int
    made_from: int  # the stamp of the tree that the folder was derived from, or 0
    fingerprints: dict[str, list[int]]  # by each file's name


def seal_path(folder: Path) -> Path:
    """Return the file that holds a folder's seal."""
    return folder.with_name(f"{folder.name}.seal.json")


def clear_folder(folder: Path) -> None:
    """Delete a folder's seal and everything in the folder, and leave it empty."""
    seal_path(folder).unlink(missing_ok=True)
    delete_tree(folder)
    folder.mkdir(parents=True)


def seal_folder(folder: Path, *, made_from: int = 0) -> SealedTree:
    """Record the folder as complete. `made_from` is the stamp of the tree that it was derived from."""
    fingerprints = {}
    for name in walk_files(folder):
        path = os.path.join(folder, name.replace("/", os.sep))
        fingerprints[name] = fingerprint(_normalize_mode(path))
    stamp = int.from_bytes(os.urandom(_STAMP_BYTES), "big")
    write_seal(folder, Seal(stamp, made_from, fingerprints))
    return SealedTree(folder, tuple(fingerprints), stamp)


def write_seal(folder: Path, seal: Seal) -> None:
    """Write a folder's seal in one step."""
    fields = {"stamp": seal.stamp, "made_from": seal.made_from, "files": seal.fingerprints}
    write_atomically(seal_path(folder), json.dumps({"format": _SEAL_FORMAT, **fields}, separators=(",", ":")))


def read_seal(folder: Path) -> Seal:
    """Return a folder's seal. Raise one of `BROKEN_SEAL_ERRORS` if it has none that can be used."""
    fields = json.loads(seal_path(folder).read_bytes())
    if fields["format"] != _SEAL_FORMAT:
        raise ValueError("The seal has another format")
    return Seal(int(fields["stamp"]), fields["made_from"], fields["files"])


def find_intact_tree(folder: Path, *, made_from: int = 0) -> SealedTree | None:
    """Return the folder's tree if it is still as it was sealed, and otherwise None."""
    root = f"{folder}{os.sep}"
    try:
        seal = read_seal(folder)
        if seal.made_from != made_from:
            return None
        for name, sealed_fingerprint in seal.fingerprints.items():
            status = os.lstat(root + name.replace("/", os.sep))
            if fingerprint(status) != sealed_fingerprint:
                return None
        return SealedTree(folder, tuple(seal.fingerprints), seal.stamp)
    except BROKEN_SEAL_ERRORS:
        return None


def walk_files(root: Path, subfolder: str = "") -> Iterator[str]:
    """Yield the relative name of every file and link below the root, in order. No link is followed."""
    with os.scandir(os.path.join(root, subfolder.replace("/", os.sep))) as listing:
        children = sorted((child.name, child.is_dir(follow_symlinks=False)) for child in listing)
    for name, is_folder in children:
        if is_folder:
            yield from walk_files(root, f"{subfolder}{name}/")
        else:
            yield subfolder + name


def fingerprint(status: os.stat_result) -> list[int]:
    """Return what a seal holds for a file: its size, date and mode."""
    return [status.st_size, status.st_mtime_ns, status.st_mode]


def _normalize_mode(path: str) -> os.stat_result:
    """Make a file readable by everyone, and return its status.

    One file serves private and shared environments alike. Their own folders follow the umask.
    """
    status = os.lstat(path)
    if os.name == "nt" or not stat.S_ISREG(status.st_mode):
        return status
    mode = 0o755 if status.st_mode & stat.S_IXUSR else 0o644
    # A shared file is read-only, so that `cp` over it in one environment cannot change the others.
    # macOS needs no such guard, since it clones. Windows could not delete the file from an environment.
    if sys.platform == "linux" and is_large_binary(path, status.st_size):
        mode &= ~stat.S_IWUSR
    if stat.S_IMODE(status.st_mode) == mode:
        return status
    os.chmod(path, mode)
    return os.lstat(path)
