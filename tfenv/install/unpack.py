"""Archives into folders. No member may land outside its folder."""

# ruff: noqa: PTH - pathlib takes longer than writing a small file

import bz2
import os
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import zstandard

from tfenv.install.workers import Stop, core_count

CHUNK = 2**20
_WORTH_EVERY_CORE = 4 * 2**20
_MOST_BZIP2_THREADS = 16  # each holds a few decoded blocks in memory
_UNSAFE = re.compile(r"^/|(^|/)\.\.(/|$)|\0" + (r"|[\\:]" if os.name == "nt" else ""))


class BadArchive(Exception):
    pass


def unpack(archive: Path, folder: Path, stop: Stop) -> None:
    """Unpack a wheel or a conda package into an empty folder."""
    writer = _Writer(folder, stop)
    try:
        if archive.name.endswith(".tar.bz2"):
            with _bzip2(archive) as stream:
                _untar(stream, writer)
        elif archive.name.endswith(".conda"):
            _unpack_conda(archive, writer)
        else:
            _unzip(archive, writer)
        writer.make_links()
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, zstandard.ZstdError, EOFError) as error:
        raise BadArchive(str(error)) from error
    except (ValueError, RuntimeError, OverflowError, FileExistsError, NotADirectoryError) as error:
        raise BadArchive(str(error)) from error
    except OSError as error:
        if error.errno is None or isinstance(error, IsADirectoryError):  # bz2 reports bad data so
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

    def file(self, name: str, content: IO[bytes], *, executable: bool) -> str:
        path = self.path(name)
        with open(path, "wb") as file:
            while chunk := content.read(CHUNK):
                self._stop.check()
                file.write(chunk)
        if executable:
            os.chmod(path, 0o755)
        return path

    def symlink(self, name: str, target: str) -> None:
        self._symlinks.append((self.path(name), target))

    def make_links(self) -> None:
        """Last, when every folder exists, so that nothing is ever written through a link."""
        for path, target in self._symlinks:
            if os.name != "nt":  # there it takes a privilege, and packages for Windows have none
                os.symlink(target, path)


def _untar(stream: Any, writer: _Writer) -> None:
    with tarfile.TarFile(fileobj=stream) as tar:
        for member in tar:
            if member.issym():
                writer.symlink(member.name, member.linkname)
            elif member.islnk():
                shutil.copy2(writer.path(member.linkname), writer.path(member.name))
            elif member.isfile() and (content := tar.extractfile(member)):
                path = writer.file(member.name, content, executable=bool(member.mode & 0o111))
                os.utime(path, (member.mtime, member.mtime))  # shipped bytecode is checked against it


def _unpack_conda(archive: Path, writer: _Writer) -> None:
    with zipfile.ZipFile(archive) as outer:
        for name in outer.namelist():
            if name.endswith(".tar.zst"):
                with outer.open(name) as packed:
                    _untar(zstandard.ZstdDecompressor().stream_reader(packed, read_size=CHUNK), writer)


def _unzip(archive: Path, writer: _Writer) -> None:
    with zipfile.ZipFile(archive) as wheel:
        for member in wheel.infolist():
            if not member.filename.endswith("/"):
                with wheel.open(member) as content:
                    writer.file(member.filename, content, executable=bool(member.external_attr >> 16 & 0o111))


@contextmanager
def _bzip2(archive: Path) -> Iterator[Any]:
    """Its blocks are independent, so a big archive is decoded on every core."""
    try:
        import indexed_bzip2
    except ImportError:
        indexed_bzip2 = None
    if indexed_bzip2 and archive.stat().st_size >= _WORTH_EVERY_CORE and core_count() > 1:
        threads = min(core_count(), _MOST_BZIP2_THREADS)
        with indexed_bzip2.open(str(archive), parallelization=threads) as stream:
            yield stream
    else:
        with bz2.open(archive) as stream:
            yield stream
