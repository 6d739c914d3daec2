"""This module reads which DLLs a Windows binary imports, and finds those that are missing.

The layouts are those of Microsoft's specification of the PE format.
"""

import mmap
import os
import struct
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

_API_SET_PREFIXES = ("api-ms-win-", "ext-ms-")  # these are no files: Windows maps the names itself

_PE_HEADER_POINTER_OFFSET = 0x3C
_PE_HEADER_SIZE = 24  # with its signature; the optional header follows it
# Where the table of directories is in the optional header, by the magic of a 32-bit and a 64-bit file.
_DIRECTORIES_OFFSET_BY_MAGIC = {0x10B: 96, 0x20B: 112}
_SECTION_HEADER_SIZE = 40
_IMPORT_ENTRY_SIZE = 20
_MAX_IMPORTS = 4096
_MAX_NAME_LENGTH = 260


@dataclass(frozen=True)
class MissingImport:
    """A DLL that cannot be found, and the file that imports it."""

    name: str
    needed_by: Path


class _Section(NamedTuple):
    """A stretch of the file, and the address that it is loaded at."""

    address: int
    size: int
    file_offset: int


def missing_imports(dll: Path, search_path: Sequence[Path]) -> list[MissingImport]:
    """Return what a DLL needs, directly or through others, and neither these folders nor Windows has."""
    system_files = _index_files([Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32")])
    reachable_files = _index_files([dll.parent, *search_path])
    missing = []
    seen_names = {dll.name.lower()}
    to_visit = deque([dll])
    while to_visit:
        importer = to_visit.popleft()
        for name in imported_dlls(importer):
            lower_name = name.lower()
            if lower_name in seen_names or lower_name.startswith(_API_SET_PREFIXES):
                continue
            seen_names.add(lower_name)
            if lower_name in reachable_files:
                to_visit.append(reachable_files[lower_name])
            elif lower_name not in system_files:
                missing.append(MissingImport(name, importer))
    return missing


def imported_dlls(path: Path) -> list[str]:
    """Return the DLLs without which this file cannot load. A file that is not a readable DLL needs none."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
            return list(_read_import_names(image))
    except (OSError, ValueError, KeyError, struct.error):
        return []


def _read_import_names(image: mmap.mmap) -> Iterator[str]:
    (pe_header,) = struct.unpack_from("<I", image, _PE_HEADER_POINTER_OFFSET)
    signature, section_count, optional_size, magic = struct.unpack_from("<4s2xH12xH2xH", image, pe_header)
    if image[:2] != b"MZ" or signature != b"PE\0\0":
        return
    optional_header = pe_header + _PE_HEADER_SIZE
    directories = optional_header + _DIRECTORIES_OFFSET_BY_MAGIC[magic]
    (imports_address,) = struct.unpack_from("<8xI", image, directories)  # it follows that of the exports
    if not imports_address:
        return
    sections = _read_sections(image, optional_header + optional_size, section_count)
    import_table = _file_offset(imports_address, sections)

    for index in range(_MAX_IMPORTS):
        (name_address,) = struct.unpack_from("<12xI", image, import_table + index * _IMPORT_ENTRY_SIZE)
        if not name_address:
            return  # an empty entry ends the table
        start = _file_offset(name_address, sections)
        name, _, _ = image[start : start + _MAX_NAME_LENGTH].partition(b"\0")
        yield name.decode("latin-1")


def _read_sections(image: mmap.mmap, table_offset: int, count: int) -> list[_Section]:
    sections = []
    for index in range(count):
        values = struct.unpack_from("<12xIII", image, table_offset + index * _SECTION_HEADER_SIZE)
        sections.append(_Section(*values))
    return sections


def _file_offset(address: int, sections: Sequence[_Section]) -> int:
    """Return the place in the file of what is loaded at this address."""
    for section in sections:
        if section.address <= address < section.address + section.size:
            return address - section.address + section.file_offset
    raise ValueError("the address is in no section")


def _index_files(folders: Sequence[Path]) -> dict[str, Path]:
    """Return the files in these folders by their names in lower case. An earlier folder wins."""
    files: dict[str, Path] = {}
    for folder in folders:
        try:
            paths = list(folder.iterdir())
        except (OSError, ValueError):
            continue
        for path in paths:
            files.setdefault(path.name.lower(), path)
    return files
