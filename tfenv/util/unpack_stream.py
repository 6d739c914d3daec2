"""This module unpacks an archive from its first byte to its last, so that it can follow a download."""

import io
import zipfile
from pathlib import Path
from typing import IO

from tfenv.util.member_writer import BadArchive, Checksums, MemberWriter
from tfenv.util.unpack import (
    CONDA_PART_SUFFIX,
    is_executable,
    reporting_bad_data,
    unpack_large_bzip2,
    unpack_zstd_tar,
)
from tfenv.util.zip_members import LocalHeader, read_content, stored_size, walk_members

STREAMED_SUFFIXES = (".whl", ".conda", ".tar.bz2")

_BUFFER_BYTES = 2**20


class StreamUnpacker:
    """One archive's unpacking, in two steps: `read` as its bytes arrive, and `finish` once it is whole.

    Either step raises `BadArchive` for an archive that cannot be read in this order. `unpack` may read it.
    """

    def __init__(self, archive: Path, writer: MemberWriter) -> None:
        self._archive = archive
        self._writer = writer
        self._headers: list[LocalHeader] = []

    def read(self, stream: io.RawIOBase) -> None:
        """Write the archive's files. The archive itself need not exist yet."""
        file = io.BufferedReader(stream, _BUFFER_BYTES)
        with reporting_bad_data():
            if self._is_zip:
                for header in walk_members(file):
                    self._headers.append(header)
                    self._write_zip_member(file, header)
            else:
                unpack_large_bzip2(file, self._writer)

    def finish(self) -> Checksums:
        """Add the links, and what only a zip's table of contents tells."""
        with reporting_bad_data():
            if self._is_zip:
                self._apply_table_of_contents()
            self._writer.create_symlinks()
        return self._writer.checksums

    @property
    def _is_zip(self) -> bool:
        return self._archive.suffix != ".bz2"

    @property
    def _is_wheel(self) -> bool:
        return self._archive.suffix == ".whl"

    def _write_zip_member(self, file: IO[bytes], header: LocalHeader) -> None:
        if self._is_wheel and not header.name.endswith("/"):
            self._writer.write_file(header.name, read_content(file, header), executable=False)
        elif not self._is_wheel and header.name.endswith(CONDA_PART_SUFFIX):
            stored_size(header)  # a member that the zip has compressed again is refused
            unpack_zstd_tar(file, self._writer)
        else:
            for _unneeded in read_content(file, header):
                pass

    def _apply_table_of_contents(self) -> None:
        """Mark the programs, after checking that every other tool would find the same files."""
        with zipfile.ZipFile(self._archive) as zip_file:
            members = zip_file.infolist()
        if len(members) != len(self._headers) or not all(map(_is_same_member, members, self._headers)):
            raise BadArchive("its table of contents lists other files than it holds")
        for member in members:
            if self._is_wheel and is_executable(member) and not member.is_dir():
                self._writer.make_executable(member.filename)


def _is_same_member(listed: zipfile.ZipInfo, header: LocalHeader) -> bool:
    packed_size = None if header.packed_size is None else listed.compress_size
    return header == LocalHeader(listed.header_offset, listed.filename, listed.compress_type, packed_size)
