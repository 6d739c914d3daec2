"""This module reads the fat binaries in a shared library, for Linux or for Windows.

A fat binary holds the same GPU code several times over: as machine code for some compute capabilities, and
as PTX, which is source text that the driver can compile for a card.
"""

import mmap
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import zstandard
from packaging.version import Version

from tfenv.matrix.kernels import KernelSet, PtxTarget, capability_from_digits

Library = bytes | mmap.mmap

# The magic number, format version 1, and the header's own size.
_SIGNATURE = struct.pack("<IHH", 0xBA55ED50, 1, 16)
# The signature, which is skipped, and the size of all the entries.
_HEADER = struct.Struct("<8xQ")
# The kind, the header's size, the payload's size, its compressed size, the capability, and the flags.
_ENTRY = struct.Struct("<H2xIQI8xI8xQ")
_KIND_PTX = 1
_KIND_MACHINE_CODE = 2
_FLAG_LZ4 = 0x2000
_FLAG_ZSTANDARD = 0x8000

# PTX opens with its version and target, and machine code with its table of section names.
_PTX_START_BYTES = 1024
_MACHINE_CODE_START_BYTES = 16384
_PTX_DIRECTIVES = re.compile(r"\.version (?P<version>\d+\.\d+)\s+\.target (?P<target>\w+)")
_NCCL_FUNCTION = re.compile(rb"\.text\.(?:_Z\d+)?nccl")

# CUDA's compiler puts the code of C++ sources in the first of these. A Windows name has at most 8 letters.
_COMPILER_SECTIONS = (b".nv_fatbin", b".nv_fatb")
# These hold the linker's inputs, which the driver never loads.
_UNLINKED_SECTIONS = (b"__nv_relfatbin", b"__nv_rel")

_ELF_SECTION_WITHOUT_CONTENT = 8  # SHT_NOBITS
_PE_FILE_HEADER_BYTES = 24  # with the signature before it
_PE_SECTION_HEADER_BYTES = 40
_LZ4_SHORTEST_MATCH = 4


class _Section(NamedTuple):
    """A named range of bytes in a library."""

    name: bytes
    offset: int
    size: int


@dataclass(frozen=True)
class _Entry:
    """One form of a fat binary's code: the machine code or the PTX for one compute capability."""

    kind: int
    capability: int  # 86 stands for 8.6
    flags: int
    payload: bytes

    def read_start(self, size: int) -> bytes:
        """Return the first bytes of the code, uncompressed."""
        if self.flags & _FLAG_LZ4:
            return expand_lz4(self.payload, size)
        if self.flags & _FLAG_ZSTANDARD:
            return zstandard.ZstdDecompressor().stream_reader(self.payload).read(size)
        return self.payload[:size]


def read_fat_binaries(library: Library) -> Iterator[tuple[str, KernelSet]]:
    """Yield each fat binary's kind (`cpp`, `generated` or `nccl`), and the code that it holds."""
    for section in _read_sections(library):
        if section.name in _UNLINKED_SECTIONS:
            continue
        section_end = section.offset + section.size
        position = library.find(_SIGNATURE, section.offset, section_end)
        while position >= 0:
            (entries_size,) = _HEADER.unpack_from(library, position)
            entries_start = position + _HEADER.size
            entries_end = entries_start + entries_size
            entries = list(_read_entries(library, entries_start, entries_end))
            yield _classify(section, entries), _summarize_code(entries)
            position = library.find(_SIGNATURE, entries_end, section_end)


def _read_entries(library: Library, position: int, end: int) -> Iterator[_Entry]:
    while position < end:
        kind, header_size, size, compressed_size, capability, flags = _ENTRY.unpack_from(library, position)
        if kind not in (_KIND_PTX, _KIND_MACHINE_CODE) or header_size < _ENTRY.size:
            raise ValueError(f"The fat binary's entry at byte {position} is neither PTX nor machine code.")
        position += header_size
        payload_size = compressed_size or size
        yield _Entry(kind, capability, flags, payload=library[position : position + payload_size])
        position += size


def _classify(section: _Section, entries: list[_Entry]) -> str:
    """Return the kind of a fat binary, which is the name of a field of `WheelCode`."""
    if section.name not in _COMPILER_SECTIONS:
        return "generated"  # TensorFlow's kernel generator stores its output as ordinary constants
    machine_code = [entry for entry in entries if entry.kind == _KIND_MACHINE_CODE]
    if machine_code and _NCCL_FUNCTION.search(machine_code[0].read_start(_MACHINE_CODE_START_BYTES)):
        return "nccl"
    return "cpp"


def _summarize_code(entries: list[_Entry]) -> KernelSet:
    machine_code = set()
    ptx_targets = set()
    ptx_versions = []
    for entry in entries:
        if entry.kind == _KIND_MACHINE_CODE:
            machine_code.add(capability_from_digits(str(entry.capability)))
            continue
        # Only the text tells `sm_90a` from `sm_90`: the entry's header says 90 for both.
        text = entry.read_start(_PTX_START_BYTES).decode("ascii", errors="replace")
        directives = _PTX_DIRECTIVES.search(text)
        if directives is None:
            raise ValueError("A fat binary's PTX does not open with its version and target.")
        ptx_versions.append(Version(directives["version"]))
        ptx_targets.add(PtxTarget.parse(directives["target"]))
    return KernelSet(tuple(sorted(machine_code)), tuple(sorted(ptx_targets)), max(ptx_versions, default=None))


def expand_lz4(block: bytes, size: int) -> bytes:
    """Return the first bytes of an LZ4 block, uncompressed.

    A block is a series of sequences. Each has some literal bytes, and then a match, which repeats earlier
    output. The two halves of a sequence's first byte give their lengths. The last sequence has no match.
    """
    output = bytearray()
    position = 0
    while position < len(block) and len(output) < size:
        literal_nibble, match_nibble = divmod(block[position], 16)
        literal_length, position = _read_lz4_length(literal_nibble, block, position + 1)
        output += block[position : position + literal_length]
        position += literal_length
        if position >= len(block):
            break

        distance = int.from_bytes(block[position : position + 2], "little")
        match_length, position = _read_lz4_length(match_nibble, block, position + 2)
        for _ in range(match_length + _LZ4_SHORTEST_MATCH):  # byte by byte, since it may overlap itself
            output.append(output[-distance])
    return bytes(output[:size])


def _read_lz4_length(nibble: int, block: bytes, position: int) -> tuple[int, int]:
    """Return a length and the position after it. A nibble or a byte at its maximum adds the next byte."""
    length = nibble
    continues = nibble == 15
    while continues:
        length += block[position]
        continues = block[position] == 255
        position += 1
    return length, position


def _read_sections(library: Library) -> Iterator[_Section]:
    """Yield the sections of a 64-bit ELF or PE file."""
    if library[:4] == b"\x7fELF":
        return _read_elf_sections(library)
    if library[:2] == b"MZ":
        return _read_pe_sections(library)
    raise ValueError("The library is neither an ELF file nor a PE file.")


def _read_elf_sections(library: Library) -> Iterator[_Section]:
    (table_offset,) = struct.unpack_from("<Q", library, 0x28)  # e_shoff
    row_size, row_count, names_row = struct.unpack_from("<HHH", library, 0x3A)  # from e_shentsize on
    rows = []
    for row_number in range(row_count):
        rows.append(struct.unpack_from("<II16xQQ", library, table_offset + row_number * row_size))

    # One section holds the names of all, each with a zero byte at its end.
    _, _, names_offset, _ = rows[names_row]
    for name_offset, section_type, offset, size in rows:
        if section_type != _ELF_SECTION_WITHOUT_CONTENT:
            name_start = names_offset + name_offset
            name_end = library.find(b"\0", name_start)
            yield _Section(library[name_start:name_end], offset, size)


def _read_pe_sections(library: Library) -> Iterator[_Section]:
    (header_offset,) = struct.unpack_from("<I", library, 0x3C)  # e_lfanew
    row_count, optional_header_size = struct.unpack_from("<6xH12xH", library, header_offset)
    table_offset = header_offset + _PE_FILE_HEADER_BYTES + optional_header_size
    for row_number in range(row_count):
        row_offset = table_offset + row_number * _PE_SECTION_HEADER_BYTES
        name, size, offset = struct.unpack_from("<8s8xII", library, row_offset)
        yield _Section(name.rstrip(b"\0"), offset, size)
