"""Archives into folders. No member may land outside its folder."""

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

from tfenv.cache.bzip2 import ParallelReader
from tfenv.util.workers import Stop, core_count

CHUNK = 2**20
_WORTH_EVERY_CORE = 4 * 2**20
_WORTH_A_THREAD = 16 * 2**20
_MOST_ZIP_THREADS = 4
_MOST_BZIP2_THREADS = 8  # each one adds about 35 MB of decoded blocks to the memory in use
_ZIP_HEADER = struct.Struct("<26xHH")  # it ends with the lengths of the two fields before the data
_UNSAFE = re.compile(r"^/|(^|/)\.\.(/|$)|\0" + (r"|[\\:]" if os.name == "nt" else ""))
_SIGNS_OF_BAD_DATA: tuple[type[Exception], ...] = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, zstandard.ZstdError, struct.error),
    cast("type[Exception]", isal_zlib.error),  # its stubs call it an instance
    *(EOFError, ValueError, RuntimeError, OverflowError, KeyError),
    *(FileExistsError, IsADirectoryError, NotADirectoryError),  # one name as both a file and a folder
)


class BadArchive(Exception):
    pass


def unpack(archive: Path, folder: Path, stop: Stop) -> None:
    """Unpack a conda package, a wheel or a source archive into an empty folder."""
    writer = _Writer(folder, stop)
    try:
        if archive.name.endswith(".tar.bz2") and archive.stat().st_size >= _WORTH_EVERY_CORE:
            _unpack_large_bzip2(archive, writer)
        elif archive.name.endswith(".conda"):
            _unpack_conda(archive, writer)
        elif archive.name.endswith((".whl", ".zip")):
            _unzip(archive, writer)
        else:
            with tarfile.open(archive) as tar:
                _copy_members(tar, writer)
        writer.make_links()
    except _SIGNS_OF_BAD_DATA as error:
        raise BadArchive(str(error)) from error
    except OSError as error:
        if error.errno in (None, errno.EINVAL):  # bad bzip2 data, or an offset before the start
            raise BadArchive(str(error)) from error
        raise


class _Writer:
    def __init__(self, folder: Path, stop: Stop) -> None:
        self._root, self._stop = str(folder), stop
        self._folders = {self._root}
        self._symlinks: list[tuple[str, str]] = []

    def path(self, name: str) -> str:
        if _UNSAFE.search(name):
            raise BadArchive(f"its member {name!r} would land outside the package")
        path = os.path.normpath(os.path.join(self._root, name.replace("/", os.sep)))
        if path == self._root:
            raise BadArchive("a member has no name")
        if (parent := os.path.dirname(path)) not in self._folders:
            os.makedirs(parent, exist_ok=True)
            self._folders.add(parent)
        return path

    def file(self, name: str, content: Iterable[bytes], *, executable: bool) -> str:
        path = self.path(name)
        with open(path, "wb") as file:
            for chunk in content:
                self._stop.check()
                file.write(chunk)
        if executable:
            os.chmod(path, 0o755)
        return path

    def copy(self, name: str, original: str) -> None:
        """For a hard link. Sharing a file would make the cache look as if an environment used it."""
        if not os.path.isfile(source := self.path(original)):
            raise BadArchive(f"its member {name!r} links to a file that it lacks")
        shutil.copy2(source, self.path(name))

    def symlink(self, name: str, target: str) -> None:
        self._symlinks.append((self.path(name), target))

    def make_links(self) -> None:
        """Last, when every folder exists, so that nothing is ever written through a link."""
        for path, target in self._symlinks:
            if os.name != "nt":  # there it takes a privilege, and packages for Windows have none
                os.symlink(target, path)


def _untar(stream: Any, writer: _Writer) -> None:
    with tarfile.TarFile(fileobj=stream) as tar:
        _copy_members(tar, writer)


def _copy_members(tar: tarfile.TarFile, writer: _Writer) -> None:
    for member in tar:
        if member.issym():
            writer.symlink(member.name, member.linkname)
        elif member.islnk():
            writer.copy(member.name, member.linkname)
        elif member.isfile() and (content := tar.extractfile(member)):
            path = writer.file(member.name, _chunks(content), executable=bool(member.mode & 0o111))
            os.utime(path, (member.mtime, member.mtime))  # shipped bytecode is checked against it


def _unpack_large_bzip2(archive: Path, writer: _Writer) -> None:
    stream: Any = ParallelReader(archive, threads=min(core_count(), _MOST_BZIP2_THREADS))
    with closing(stream), tarfile.open(fileobj=stream, mode="r|") as tar:
        _copy_members(tar, writer)


def _unpack_conda(archive: Path, writer: _Writer) -> None:
    with zipfile.ZipFile(archive) as outer:
        for name in outer.namelist():
            if name.endswith(".tar.zst"):
                with outer.open(name) as packed:
                    _untar(zstandard.ZstdDecompressor().stream_reader(packed, read_size=CHUNK), writer)


def _unzip(archive: Path, writer: _Writer) -> None:
    """Each large member gets a thread. The small ones share one, since they mostly run Python."""

    def extract(members: Iterable[zipfile.ZipInfo]) -> None:
        with archive.open("rb") as raw:
            for member in members:
                executable = bool(member.external_attr >> 16 & 0o111)
                if member.compress_type == zipfile.ZIP_DEFLATED:
                    writer.file(member.filename, _inflated(raw, member), executable=executable)
                else:
                    with listing.open(member) as content:
                        writer.file(member.filename, _chunks(content), executable=executable)

    with zipfile.ZipFile(archive) as listing:
        files = {one.filename: one for one in listing.infolist() if not one.filename.endswith("/")}.values()
        small = [one for one in files if one.file_size < _WORTH_A_THREAD]
        large = [one for one in files if one.file_size >= _WORTH_A_THREAD]
        large.sort(key=lambda one: -one.file_size)
        with ThreadPoolExecutor(min(core_count(), _MOST_ZIP_THREADS)) as pool:
            list(pool.map(extract, [small, *([one] for one in large)]))


def _inflated(raw: IO[bytes], member: zipfile.ZipInfo) -> Iterator[bytes]:
    """In half of zipfile's time, with ISA-L and no CRC: the whole archive's hash has been checked."""
    raw.seek(member.header_offset)
    raw.seek(sum(_ZIP_HEADER.unpack(raw.read(_ZIP_HEADER.size))), os.SEEK_CUR)
    inflater, unread, size = isal_zlib.decompressobj(-15), member.compress_size, 0
    while size < member.file_size:
        packed = inflater.unconsumed_tail or raw.read(min(unread, CHUNK // 4))
        unread -= 0 if inflater.unconsumed_tail else len(packed)
        chunk = inflater.decompress(packed, CHUNK)
        if not chunk and (not packed or inflater.eof):
            raise BadArchive(f"its member {member.filename!r} is cut off")
        size += len(chunk)
        yield chunk


def _chunks(content: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: content.read(CHUNK), b"")
