"""Naming the DLL behind "The specified module could not be found", which Windows itself never names."""

import mmap
import os
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

_API_SETS = ("api-ms-win-", "ext-ms-")  # no files: Windows maps these names itself
_DIRECTORIES_AT = {0x10B: 96, 0x20B: 112}  # in the optional header of a 32-bit and a 64-bit file
_MAX_IMPORTS = 4096


@dataclass(frozen=True)
class MissingImport:
    name: str
    needed_by: Path


def missing_imports(dll: Path, search: Sequence[Path]) -> list[MissingImport]:
    """What this DLL needs, itself or through others, and neither these folders nor Windows has."""
    system = _files_in([Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32")])
    reachable = _files_in([dll.parent, *search])
    missing, seen, waiting = [], {dll.name.lower()}, [dll]
    for library in waiting:
        for name in imported_dlls(library):
            key = name.lower()
            if key in seen or key.startswith(_API_SETS):
                continue
            seen.add(key)
            if key in reachable:
                waiting.append(reachable[key])
            elif key not in system:
                missing.append(MissingImport(name, library))
    return missing


def imported_dlls(path: Path) -> list[str]:
    """The DLLs without which this file cannot load. A file that is not a readable DLL needs none."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
            return list(_import_names(image))
    except (OSError, ValueError, KeyError, struct.error):
        return []


def _import_names(image: mmap.mmap) -> Iterator[str]:
    (header,) = struct.unpack_from("<I", image, 0x3C)
    signature, section_count, optional_size, magic = struct.unpack_from("<4s2xH12xH2xH", image, header)
    if image[:2] != b"MZ" or signature != b"PE\0\0":
        return
    optional = header + 24
    (imports,) = struct.unpack_from("<8xI", image, optional + _DIRECTORIES_AT[magic])
    table = optional + optional_size
    sections = [struct.unpack_from("<12xIII", image, table + 40 * index) for index in range(section_count)]

    def offset_of(address: int) -> int:
        for start, size, stored_at in sections:
            if start <= address < start + size:
                return int(address - start + stored_at)
        raise ValueError("the address is in no section")

    for index in range(_MAX_IMPORTS if imports else 0):
        (name,) = struct.unpack_from("<12xI", image, offset_of(imports) + 20 * index)
        if not name:
            return
        start = offset_of(name)
        yield image[start : start + 260].partition(b"\0")[0].decode("latin-1")


def _files_in(folders: Sequence[Path]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for folder in folders:
        try:
            names = os.listdir(folder)  # noqa: PTH208
        except (OSError, ValueError):
            continue
        for name in names:
            files.setdefault(name.lower(), folder / name)
    return files
