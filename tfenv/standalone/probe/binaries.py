"""Reads the headers of shared libraries, without loading them."""

import contextlib
import os
import struct
from typing import Any, Dict, List, Tuple


def elf_segments(file: Any) -> List[Tuple[int, ...]]:
    """The type, offset, address and size of each segment of a 64-bit ELF file."""
    header = file.read(64)
    if header[:5] != b"\x7fELF\x02":
        return []
    file.seek(struct.unpack_from("<Q", header, 32)[0])
    count = struct.unpack_from("<H", header, 56)[0]
    return [struct.unpack("<I4xQQ8xQ16x", file.read(56)) for _ in range(count)]


def is_cut_off(path: str) -> bool:
    """Whether a library is shorter than its own header says. On Linux, loading it would be fatal."""
    try:
        with open(path, "rb") as file:
            head = file.read(4096)
            if len(head) < 64:
                return True
            if head[:2] == b"MZ":
                header = struct.unpack_from("<I", head, 60)[0]
                count, optional = struct.unpack_from("<H12xH", head, header + 6)
                sections = (header + 24 + optional + 40 * index for index in range(count))
                ends = [sum(struct.unpack_from("<16xII", head, section)) for section in sections]
            else:
                file.seek(0)
                ends = [offset + size for _, offset, _, size in elf_segments(file)]
        return max([0, *ends]) > os.path.getsize(path)
    except struct.error:
        return True
    except (OSError, OverflowError, ValueError):
        return False


def run_paths(path: str) -> Tuple[List[str], List[str]]:
    """An ELF file's RPATH and RUNPATH."""
    dynamic, load, string_table, rpath, runpath = 2, 1, 5, 15, 29
    found: Dict[int, List[str]] = {rpath: [], runpath: []}
    unreadable = (OSError, OverflowError, ValueError, KeyError, StopIteration, struct.error)
    with contextlib.suppress(*unreadable), open(path, "rb") as file:
        segments = elf_segments(file)
        _, offset, _, size = next(it for it in segments if it[0] == dynamic)
        file.seek(offset)
        tags = dict(struct.iter_unpack("<qQ", file.read(min(size, 1 << 16))))
        table = tags[string_table]
        strings = next(
            table - address + offset
            for kind, offset, address, size in segments
            if kind == load and address <= table < address + size
        )
        for tag in set(found) & set(tags):
            file.seek(strings + tags[tag])
            text = os.fsdecode(file.read(1 << 18).partition(b"\0")[0]).replace("${ORIGIN}", "$ORIGIN")
            folders = text.replace("$ORIGIN", os.path.dirname(path)).split(":")
            found[tag] = [os.path.normpath(it) for it in folders if os.path.isdir(it)]
    return found[rpath], found[runpath]
