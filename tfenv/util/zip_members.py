"""This module reads the members of a zip archive from the header in front of each one.

`zipfile` needs the table of contents, which is at the archive's end and so arrives last in a download.
It also takes twice as long to inflate a member as ISA-L, which is used here.
"""

import os
import struct
import zipfile
from collections.abc import Iterator
from typing import IO, NamedTuple

from isal import isal_zlib

from tfenv.util.member_writer import BadArchive

_CHUNK_BYTES = 2**20
_COMPRESSED_CHUNK_BYTES = 2**18
_CAUTIOUS_CHUNK_BYTES = 2**15  # for a member of unknown size; most are small
_RAW_DEFLATE = -15  # zlib's code for a stream with no header and no checksum

_MEMBER_SIGNATURE = b"PK\3\4"
_TABLE_SIGNATURE = b"PK\1\2"
# The fields are the flags, the method, the packed size, and the lengths of the name and of the extra field.
_LOCAL_HEADER = struct.Struct("<6xHH8xI4xHH")
_SIZES_FOLLOW_FLAG = 0x8  # the sizes are not in the header, but in a "data descriptor" after the content
_UTF8_FLAG = 0x800
_DESCRIPTOR_LENGTHS = (12, 16, 20, 24)  # with or without a signature, and with small or large sizes
# A size that is this number stands for the one in the extra field, which zip64 archives start with.
_ZIP64_MARK = 0xFFFFFFFF
_ZIP64_PACKED_SIZE = struct.Struct("<12xQ")


class LocalHeader(NamedTuple):
    """What a zip archive says about a member just before its content."""

    offset: int
    name: str
    method: int  # such as `zipfile.ZIP_DEFLATED`
    packed_size: int | None  # None if the size comes only after the content


def read_local_header(file: IO[bytes]) -> LocalHeader:
    """Read the header at the file's position, which is then at the member's content."""
    offset = file.tell()
    flags, method, packed_size, name_length, extra_length = _LOCAL_HEADER.unpack(
        file.read(_LOCAL_HEADER.size)
    )
    name = file.read(name_length).decode("utf-8" if flags & _UTF8_FLAG else "cp437")
    extra_field = file.read(extra_length)
    if flags & _SIZES_FOLLOW_FLAG:
        packed_size = None
    elif packed_size == _ZIP64_MARK:
        (packed_size,) = _ZIP64_PACKED_SIZE.unpack_from(extra_field)
    return LocalHeader(offset, name, method, packed_size)


def walk_members(file: IO[bytes]) -> Iterator[LocalHeader]:
    """Yield each member's header in turn, with the file's position at its content.

    If a header has no size, the caller must read the content to its end.
    """
    while _peek_signature(file) == _MEMBER_SIGNATURE:
        header = read_local_header(file)
        content_offset = file.tell()
        yield header
        if header.packed_size is None:
            _skip_descriptor(file)
        else:
            file.seek(content_offset + header.packed_size)


def read_content(file: IO[bytes], header: LocalHeader) -> Iterator[bytes]:
    """Yield the content of the member at the file's position."""
    if header.method == zipfile.ZIP_DEFLATED:
        yield from inflate(file, size_hint=header.packed_size)
        return
    unread_bytes = stored_size(header)
    while chunk := file.read(min(unread_bytes, _CHUNK_BYTES)):
        unread_bytes -= len(chunk)
        yield chunk


def stored_size(header: LocalHeader) -> int:
    """Return the size of a member that is not compressed. Raise BadArchive for any other member."""
    if header.method != zipfile.ZIP_STORED or header.packed_size is None:
        raise BadArchive(f"its file {header.name!r} cannot be read without the table of contents")
    return header.packed_size


def inflate(file: IO[bytes], *, size_hint: int | None) -> Iterator[bytes]:
    """Yield the deflated content at the file's position, and leave the position just after it."""
    read_bytes = min(size_hint or _CAUTIOUS_CHUNK_BYTES, _COMPRESSED_CHUNK_BYTES)
    inflater = isal_zlib.decompressobj(_RAW_DEFLATE)
    while not inflater.eof:
        compressed = inflater.unconsumed_tail or file.read(read_bytes)
        chunk = inflater.decompress(compressed, _CHUNK_BYTES)
        if not chunk and not compressed and not inflater.eof:
            raise BadArchive("one of its files is cut off")
        yield chunk
    file.seek(-len(inflater.unused_data), os.SEEK_CUR)


def _skip_descriptor(file: IO[bytes]) -> None:
    """Move past a data descriptor. Only what follows it shows which of its forms it has."""
    start = file.tell()
    for length in _DESCRIPTOR_LENGTHS:
        file.seek(start + length)
        if _peek_signature(file) in (_MEMBER_SIGNATURE, _TABLE_SIGNATURE):
            return
    raise BadArchive("one of its files has no end")


def _peek_signature(file: IO[bytes]) -> bytes:
    signature = file.read(len(_MEMBER_SIGNATURE))
    file.seek(-len(signature), os.SEEK_CUR)
    return signature
