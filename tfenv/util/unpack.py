"""This module unpacks wheels, conda packages and source archives."""

import errno
import os
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any, cast

import zstandard
from isal import isal_zlib

from tfenv.util.bzip2 import ParallelReader
from tfenv.util.member_writer import BadArchive, Checksums, MemberWriter
from tfenv.util.workers import StopSignal, core_count
from tfenv.util.zip_members import inflate, read_local_header

CONDA_PART_SUFFIX = ".tar.zst"

_CHUNK_BYTES = 2**20
_LARGE_BZIP2_BYTES = 4 * 2**20  # an archive of this size is decoded on every core
_LARGE_MEMBER_BYTES = 16 * 2**20  # a zip member of this size gets a thread of its own
_MOST_ZIP_THREADS = 4
_MOST_BZIP2_THREADS = 8  # each one adds about 35 MB of decoded blocks to the memory in use

_EXECUTABLE_BITS = 0o111
_ZIP_MODE_SHIFT = 16  # a zip member keeps its Unix mode in the upper half of `external_attr`

_BAD_DATA_ERRORS: tuple[type[Exception], ...] = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    zstandard.ZstdError,
    struct.error,
    cast("type[Exception]", isal_zlib.error),  # its stubs call it an instance
    # The readers also let these escape from a damaged header.
    EOFError,
    ValueError,
    RuntimeError,
    OverflowError,
    KeyError,
    # These mean that the archive has one name as both a file and a folder.
    FileExistsError,
    IsADirectoryError,
    NotADirectoryError,
)


def unpack(archive: Path, folder: Path, stop: StopSignal) -> Checksums:
    """Unpack a conda package, a wheel or a source archive into an empty folder."""
    writer = MemberWriter(folder, stop)
    with reporting_bad_data():
        if archive.name.endswith(".tar.bz2") and archive.stat().st_size >= _LARGE_BZIP2_BYTES:
            with archive.open("rb") as file:
                unpack_large_bzip2(file, writer)
        elif archive.name.endswith(".conda"):
            _unpack_conda(archive, writer)
        elif archive.name.endswith((".whl", ".zip")):
            _unpack_zip(archive, writer)
        else:
            with tarfile.open(archive) as tar:
                _write_tar_members(tar, writer)
        writer.create_symlinks()
    return writer.checksums


@contextmanager
def reporting_bad_data() -> Iterator[None]:
    """Turn each reader's own error for a damaged archive into `BadArchive`."""
    try:
        yield
    except _BAD_DATA_ERRORS as error:
        raise BadArchive(str(error)) from error
    except OSError as error:
        if error.errno in (None, errno.EINVAL):  # bad bzip2 data, or an offset before the start
            raise BadArchive(str(error)) from error
        raise


def unpack_large_bzip2(file: IO[bytes], writer: MemberWriter) -> None:
    """Unpack a `.tar.bz2` file on every core."""
    stream: Any = ParallelReader(file, threads=min(core_count(), _MOST_BZIP2_THREADS))
    with closing(stream), tarfile.open(fileobj=stream, mode="r|") as tar:
        _write_tar_members(tar, writer)


def unpack_zstd_tar(compressed: IO[bytes], writer: MemberWriter) -> None:
    """Unpack one of the two `.tar.zst` archives in a `.conda` file."""
    stream = zstandard.ZstdDecompressor().stream_reader(compressed, read_size=_CHUNK_BYTES)
    with tarfile.TarFile(fileobj=stream) as tar:
        _write_tar_members(tar, writer)


def is_executable(member: zipfile.ZipInfo) -> bool:
    """Tell whether a member of a zip archive is a program."""
    mode = member.external_attr >> _ZIP_MODE_SHIFT
    return bool(mode & _EXECUTABLE_BITS)


def _unpack_conda(archive: Path, writer: MemberWriter) -> None:
    """Unpack a `.conda` file, which is a zip of two tar archives: the metadata and the files."""
    with zipfile.ZipFile(archive) as outer:
        for name in outer.namelist():
            if name.endswith(CONDA_PART_SUFFIX):
                with outer.open(name) as compressed:
                    unpack_zstd_tar(compressed, writer)


def _write_tar_members(tar: tarfile.TarFile, writer: MemberWriter) -> None:
    for member in tar:
        if member.issym():
            writer.postpone_symlink(member.name, member.linkname)
        elif member.islnk():
            # A hard link would make the file look as if an environment used it.
            writer.copy_file(member.name, member.linkname)
        elif member.isfile():
            content = cast("IO[bytes]", tar.extractfile(member))  # it is None only for other kinds
            executable = bool(member.mode & _EXECUTABLE_BITS)
            path = writer.write_file(member.name, _read_chunks(content), executable=executable)
            os.utime(path, (member.mtime, member.mtime))  # shipped bytecode is checked against this time


def _unpack_zip(archive: Path, writer: MemberWriter) -> None:
    with zipfile.ZipFile(archive) as zip_file:

        def write_members(members: Iterable[zipfile.ZipInfo]) -> None:
            with archive.open("rb") as raw_file:  # each thread needs a position of its own in the file
                for member in members:
                    content = _read_zip_member(zip_file, raw_file, member)
                    writer.write_file(member.filename, content, executable=is_executable(member))

        with ThreadPoolExecutor(min(core_count(), _MOST_ZIP_THREADS)) as pool:
            list(pool.map(write_members, _group_for_threads(zip_file)))


def _group_for_threads(zip_file: zipfile.ZipFile) -> list[list[zipfile.ZipInfo]]:
    """Put each large member in a group of its own, the largest first.

    The small ones share a group: their time goes on running Python, which only one thread can do at once.
    """
    # Of two members with one name, the last wins.
    by_name = {member.filename: member for member in zip_file.infolist()}
    files = [member for name, member in by_name.items() if not name.endswith("/")]
    small = [member for member in files if member.file_size < _LARGE_MEMBER_BYTES]
    large = [member for member in files if member.file_size >= _LARGE_MEMBER_BYTES]
    large.sort(key=lambda member: member.file_size, reverse=True)
    return [small] + [[member] for member in large]


def _read_zip_member(
    zip_file: zipfile.ZipFile, raw_file: IO[bytes], member: zipfile.ZipInfo
) -> Iterator[bytes]:
    if member.compress_type == zipfile.ZIP_DEFLATED:
        yield from _inflate(raw_file, member)
    else:
        with zip_file.open(member) as content:
            yield from _read_chunks(content)


def _inflate(raw_file: IO[bytes], member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yield a deflated member's content. Its checksum is skipped, since the whole archive has a hash."""
    raw_file.seek(member.header_offset)
    read_local_header(raw_file)
    inflated_bytes = 0
    for chunk in inflate(raw_file, size_hint=member.compress_size):
        inflated_bytes += len(chunk)
        yield chunk
    if inflated_bytes < member.file_size:
        raise BadArchive(f"its file {member.filename!r} is cut off")


def _read_chunks(content: IO[bytes]) -> Iterator[bytes]:
    while chunk := content.read(_CHUNK_BYTES):
        yield chunk
