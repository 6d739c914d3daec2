"""This module makes cached files usable again after a copy has lost their dates, modes or links.

The cache keeps no archive to unpack them from. So a record beside the seal has each file's checksum and
each link's target. It is read only when the seal no longer matches.
"""

import json
import os
import stat
from pathlib import Path

from isal import isal_zlib

from tfenv.cache.tree import BROKEN_SEAL_ERRORS, SealedTree, fingerprint, read_seal, write_seal
from tfenv.util.files import delete_tree, write_atomically
from tfenv.util.member_writer import Checksums

_RECORD_FORMAT = 1
_CHUNK_BYTES = 2**20


def record_contents(tree: SealedTree, checksums: Checksums) -> None:
    """Write the record for a tree that has just been sealed. A file that `checksums` lacks is read."""
    contents: dict[str, int | str] = {}
    for name in tree.files:
        path = f"{tree.root}{os.sep}{name.replace('/', os.sep)}"
        if path in checksums:
            contents[name] = checksums[path]
        elif Path(path).is_symlink():
            contents[name] = os.readlink(path)  # noqa: PTH115 - a Path would change the spelling
        else:
            contents[name] = _checksum_of(Path(path))
    record = {"format": _RECORD_FORMAT, "stamp": tree.stamp, "contents": contents}
    write_atomically(_record_path(tree.root), json.dumps(record, separators=(",", ":")))


def restore_tree(folder: Path) -> bool:
    """Seal a folder again if its files hold what they did, and tell whether they do."""
    try:
        seal = read_seal(folder)
        record = json.loads(_record_path(folder).read_bytes())
        if record["format"] != _RECORD_FORMAT or record["stamp"] != seal.stamp:
            return False
        fingerprints = {}
        for name, sealed in seal.fingerprints.items():
            path = folder / name
            if not _is_inside(path, folder) or not _restore_file(path, sealed, record["contents"][name]):
                return False
            fingerprints[name] = fingerprint(path.lstat())
    except BROKEN_SEAL_ERRORS:
        return False
    write_seal(folder, seal._replace(fingerprints=fingerprints))
    return True


def _restore_file(path: Path, sealed: list[int], content: int | str) -> bool:
    """Give a file its date and mode back, or make a link again. Return False if the content has changed."""
    if os.path.lexists(path) and fingerprint(path.lstat()) == sealed:
        return True
    if isinstance(content, str):
        delete_tree(path)  # many ways of copying put the link's target in its place
        path.symlink_to(content)
        return True
    size, modified_ns, mode = sealed
    if path.is_symlink() or path.stat().st_size != size or _checksum_of(path) != content:
        return False
    os.utime(path, ns=(modified_ns, modified_ns))  # bytecode is checked against this time
    path.chmod(stat.S_IMODE(mode))
    return True


def _is_inside(path: Path, folder: Path) -> bool:
    """Tell whether a name from a seal stays in its folder. A copied cache may come from anywhere."""
    return path.name != ".." and path.parent.resolve().is_relative_to(folder.resolve())


def _checksum_of(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            checksum = isal_zlib.crc32(chunk, checksum)
    return checksum


def _record_path(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.contents.json")
