"""This module reads the headers of shared libraries, without loading them.

Linux's libraries are in the ELF format, and those of Windows are in the PE format.
"""

import os
import struct
from typing import Any, BinaryIO, List, NamedTuple, Tuple

_HEADER_SIZE = 64  # of an ELF file, and of the DOS header that starts a PE file
_ELF_64_MAGIC = b"\x7fELF\x02"
_PE_MAGIC = b"MZ"

# ELF's types of segment, and its tags in the dynamic segment.
_PT_LOAD, _PT_DYNAMIC = 1, 2
_DT_STRTAB, DT_RPATH, DT_RUNPATH = 5, 15, 29
_MAX_READ_SIZE = 1 << 18  # a damaged header can state any size


class Segment(NamedTuple):
    """A part of an ELF file that the loader uses."""

    type: int
    offset: int  # in the file
    address: int  # in memory
    size: int  # in the file


def is_cut_off(path: str) -> bool:
    """Tell whether a library is shorter than its own header says. On Linux, loading it can be fatal.

    For an ELF file, `_is_cut_off` in wiring_hook.py must give the same answer.
    """
    try:
        with open(path, "rb") as file:
            header = file.read(_HEADER_SIZE)
            if len(header) < _HEADER_SIZE:
                return True
            if header.startswith(_PE_MAGIC):
                return _stated_pe_size(file) > os.path.getsize(path)
            if header.startswith(_ELF_64_MAGIC):
                return _stated_elf_size(file) > os.path.getsize(path)
    except struct.error:  # the file ends inside its own tables
        return True
    except (OSError, OverflowError, ValueError):
        pass  # the loader's own message will say more
    return False


def read_run_path(path: str, tag: int) -> List[str]:
    """Return the existing folders in an ELF file's DT_RPATH or DT_RUNPATH. An unreadable file has none."""
    try:
        with open(path, "rb") as file:
            run_path = _read_dynamic_string(file, tag)
    except (OSError, OverflowError, ValueError, LookupError, struct.error):
        return []
    run_path = run_path.replace("${ORIGIN}", "$ORIGIN").replace("$ORIGIN", os.path.dirname(path))
    return [os.path.normpath(folder) for folder in run_path.split(":") if os.path.isdir(folder)]


def _stated_pe_size(file: BinaryIO) -> int:
    """Return the offset at which a PE file's last section ends."""
    (header_offset,) = _unpack_at(file, 60, "<I")
    section_count, optional_header_size = _unpack_at(file, header_offset + 6, "<H12xH")
    table_offset = header_offset + 24 + optional_header_size
    ends = [0]
    for index in range(section_count):
        size, offset = _unpack_at(file, table_offset + 40 * index, "<16xII")
        ends.append(offset + size)
    return max(ends)


def _stated_elf_size(file: BinaryIO) -> int:
    """Return the least size that holds every segment of an ELF file, and reaches its table of sections."""
    (sections_offset,) = _unpack_at(file, 40, "<Q")
    ends = [segment.offset + segment.size for segment in _read_segments(file)]
    return max([sections_offset, *ends])


def _read_segments(file: BinaryIO) -> List[Segment]:
    magic, table_offset, segment_count = _unpack_at(file, 0, "<5s27xQ16xH")
    if magic != _ELF_64_MAGIC:
        return []
    segments = []
    for index in range(segment_count):
        segments.append(Segment(*_unpack_at(file, table_offset + 56 * index, "<I4xQQ8xQ16x")))
    return segments


def _read_dynamic_string(file: BinaryIO, tag: int) -> str:
    """Return the text that a tag of the dynamic segment points to. Raise LookupError if there is none."""
    segments = _read_segments(file)
    dynamic_segments = [segment for segment in segments if segment.type == _PT_DYNAMIC]
    file.seek(dynamic_segments[0].offset)
    table = file.read(min(dynamic_segments[0].size, _MAX_READ_SIZE))
    tags = dict(struct.iter_unpack("<qQ", table))

    # The table of strings is given by its address in memory, so find the segment that is loaded there.
    address = tags[_DT_STRTAB]
    for segment in segments:
        if segment.type == _PT_LOAD and segment.address <= address < segment.address + segment.size:
            file.seek(segment.offset + address - segment.address + tags[tag])
            text, _, _ = file.read(_MAX_READ_SIZE).partition(b"\0")
            return os.fsdecode(text)
    raise LookupError(tag)


def _unpack_at(file: BinaryIO, offset: int, layout: str) -> Tuple[Any, ...]:
    file.seek(offset)
    return struct.unpack(layout, file.read(struct.calcsize(layout)))
