"""This module unpacks wheels, conda packages and source archives. No member can land outside its folder."""

# pathlib would take longer than writing a small file.
# ruff: noqa: PTH101, PTH103, PTH113, PTH118, PTH120, PTH123, PTH211

import errno
import os
import re
import shutil
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import IO, Any, cast

import zstandard
from isal import isal_zlib

from tfenv.util.bzip2 import ParallelReader
from tfenv.util.workers import StopSignal, core_count

_CHUNK_BYTES = 2**20
_COMPRESSED_CHUNK_BYTES = 2**18
_LARGE_BZIP2_BYTES = 4 * 2**20  # an archive of this size is decoded on every core
_LARGE_MEMBER_BYTES = 16 * 2**20  # a zip member of this size gets a thread of its own
_MOST_ZIP_THREADS = 4
_MOST_BZIP2_THREADS = 8  # each one adds about 35 MB of decoded blocks to the memory in use

_EXECUTABLE_BITS = 0o111
_ZIP_MODE_SHIFT = 16  # a zip member keeps its Unix mode in the upper half of `external_attr`
_ZIP_MEMBER_HEADER = struct.Struct("<26xHH")  # it ends with the lengths of the name and the extra field
_RAW_DEFLATE = -15  # zlib's code for a stream with no header and no checksum

# Matches `/etc/passwd`, `a/../b` and a name with a NUL. On Windows, it also matches `a\b` and `C:b`.
_UNSAFE_NAME = re.compile(r"^/|(^|/)\.\.(/|$)|\0" + (r"|[\\:]" if os.name == "nt" else ""))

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


class BadArchive(Exception):
    """The archive is damaged, or has a member that cannot be unpacked safely."""


def unpack(archive: Path, folder: Path, stop: StopSignal) -> None:
    """Unpack a conda package, a wheel or a source archive into an empty folder."""
    writer = _MemberWriter(folder, stop)
    try:
        if archive.name.endswith(".tar.bz2") and archive.stat().st_size >= _LARGE_BZIP2_BYTES:
            _unpack_large_bzip2(archive, writer)
        elif archive.name.endswith(".conda"):
            _unpack_conda(archive, writer)
        elif archive.name.endswith((".whl", ".zip")):
            _unpack_zip(archive, writer)
        else:
            with tarfile.open(archive) as tar:
                _write_tar_members(tar, writer)
        writer.create_symlinks()
    except _BAD_DATA_ERRORS as error:
        raise BadArchive(str(error)) from error
    except OSError as error:
        if error.errno in (None, errno.EINVAL):  # bad bzip2 data, or an offset before the start
            raise BadArchive(str(error)) from error
        raise


class _MemberWriter:
    """A writer of an archive's members that keeps them all inside one folder."""

    def __init__(self, folder: Path, stop: StopSignal) -> None:
        self._root = str(folder)
        self._stop = stop
        self._existing_folders = {self._root}
        self._postponed_symlinks: list[tuple[str, str]] = []

    def write_file(self, name: str, content: Iterable[bytes], *, executable: bool) -> str:
        """Write a member, and return its path."""
        path = self._prepare_path(name)
        with open(path, "wb") as file:
            for chunk in content:
                self._stop.check()
                file.write(chunk)
        if executable:
            os.chmod(path, 0o755)
        return path

    def copy_file(self, name: str, original_name: str) -> None:
        """Write a member as a copy of an earlier one."""
        original = self._prepare_path(original_name)
        if not os.path.isfile(original):
            raise BadArchive(f"its file {name!r} links to a file that is missing")
        shutil.copy2(original, self._prepare_path(name))

    def postpone_symlink(self, name: str, target: str) -> None:
        """Note a link for `create_symlinks`. Links come last, so that nothing is written through one."""
        self._postponed_symlinks.append((self._prepare_path(name), target))

    def create_symlinks(self) -> None:
        if os.name == "nt":  # a link takes a privilege there, and packages for Windows have none
            return
        for path, target in self._postponed_symlinks:
            os.symlink(target, path)

    def _prepare_path(self, name: str) -> str:
        """Check a member's name, create its folder, and return its path."""
        if _UNSAFE_NAME.search(name):
            raise BadArchive(f"its file {name!r} would be written outside the package")
        path = os.path.normpath(os.path.join(self._root, name.replace("/", os.sep)))
        if path == self._root:
            raise BadArchive("one of its files has no name")
        parent = os.path.dirname(path)
        if parent not in self._existing_folders:
            os.makedirs(parent, exist_ok=True)
            self._existing_folders.add(parent)
        return path


def _unpack_large_bzip2(archive: Path, writer: _MemberWriter) -> None:
    stream: Any = ParallelReader(archive, threads=min(core_count(), _MOST_BZIP2_THREADS))
    with closing(stream), tarfile.open(fileobj=stream, mode="r|") as tar:
        _write_tar_members(tar, writer)


def _unpack_conda(archive: Path, writer: _MemberWriter) -> None:
    """Unpack a `.conda` file, which is a zip of two tar archives: the metadata and the files."""
    with zipfile.ZipFile(archive) as outer:
        for name in outer.namelist():
            if not name.endswith(".tar.zst"):
                continue
            with outer.open(name) as compressed:
                stream = zstandard.ZstdDecompressor().stream_reader(compressed, read_size=_CHUNK_BYTES)
                with tarfile.TarFile(fileobj=stream) as tar:
                    _write_tar_members(tar, writer)


def _write_tar_members(tar: tarfile.TarFile, writer: _MemberWriter) -> None:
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


def _unpack_zip(archive: Path, writer: _MemberWriter) -> None:
    with zipfile.ZipFile(archive) as zip_file:

        def write_members(members: Iterable[zipfile.ZipInfo]) -> None:
            with archive.open("rb") as raw_file:  # each thread needs a position of its own in the file
                for member in members:
                    content = _read_zip_member(zip_file, raw_file, member)
                    mode = member.external_attr >> _ZIP_MODE_SHIFT
                    writer.write_file(member.filename, content, executable=bool(mode & _EXECUTABLE_BITS))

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
    """Yield a deflated member's content, in half the time that `zipfile` takes.

    This uses ISA-L, and skips the member's checksum since the whole archive's hash has been checked.
    """
    raw_file.seek(member.header_offset)
    name_length, extra_length = _ZIP_MEMBER_HEADER.unpack(raw_file.read(_ZIP_MEMBER_HEADER.size))
    raw_file.seek(name_length + extra_length, os.SEEK_CUR)
    inflater = isal_zlib.decompressobj(_RAW_DEFLATE)
    unread_bytes = member.compress_size
    inflated_bytes = 0
    while inflated_bytes < member.file_size:
        compressed = inflater.unconsumed_tail
        if not compressed:
            compressed = raw_file.read(min(unread_bytes, _COMPRESSED_CHUNK_BYTES))
            unread_bytes -= len(compressed)
        chunk = inflater.decompress(compressed, _CHUNK_BYTES)
        if not chunk and (not compressed or inflater.eof):
            raise BadArchive(f"its file {member.filename!r} is cut off")
        inflated_bytes += len(chunk)
        yield chunk


def _read_chunks(content: IO[bytes]) -> Iterator[bytes]:
    while chunk := content.read(_CHUNK_BYTES):
        yield chunk
