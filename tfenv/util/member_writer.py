"""This module writes the members of an archive into a folder. None of them can land outside it."""

# pathlib would take longer than writing a small file.
# ruff: noqa: PTH101, PTH103, PTH113, PTH118, PTH120, PTH123, PTH202, PTH211

import math
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from isal import isal_zlib

from tfenv.util.workers import StopSignal

# The CRC-32 of each file that was written, by the file's full path.
Checksums = dict[str, int]

# Matches `/etc/passwd`, `a/../b` and a name with a NUL. On Windows, it also matches `a\b` and `C:b`.
_UNSAFE_NAME = re.compile(r"^/|(^|/)\.\.(/|$)|\0" + (r"|[\\:]" if os.name == "nt" else ""))


class BadArchive(Exception):
    """The archive is damaged, or has a member that cannot be unpacked safely."""


class MemberWriter:
    """A writer of an archive's members that keeps them all inside one folder."""

    def __init__(self, folder: Path, stop: StopSignal, *, most_bytes: float = math.inf) -> None:
        self.checksums: Checksums = {}
        self._root = str(folder)
        self._allowed_bytes = most_bytes
        self._stop = stop
        self._existing_folders = {self._root}
        self._postponed_symlinks: list[tuple[str, str]] = []

    def write_file(self, name: str, content: Iterable[bytes], *, executable: bool) -> str:
        """Write a member, and return its path."""
        path = self._prepare_path(name)
        checksum = 0
        with open(path, "wb") as file:
            for chunk in content:
                self._stop.check()
                self._count_bytes(len(chunk))
                file.write(chunk)
                checksum = isal_zlib.crc32(chunk, checksum)
        self.checksums[path] = checksum
        if executable:
            self.make_executable(name)
        return path

    def make_executable(self, name: str) -> None:
        """Let everyone run a member that has been written."""
        os.chmod(self._prepare_path(name), 0o755)

    def copy_file(self, name: str, original_name: str) -> None:
        """Write a member as a copy of an earlier one."""
        original = self._prepare_path(original_name)
        if not os.path.isfile(original):
            raise BadArchive(f"its file {name!r} links to a file that is missing")
        self._count_bytes(os.path.getsize(original))
        path = self._prepare_path(name)
        shutil.copy2(original, path)
        self.checksums[path] = self.checksums.get(original, 0)

    def postpone_symlink(self, name: str, target: str) -> None:
        """Note a link for `create_symlinks`. Links come last, so that nothing is written through one."""
        self._postponed_symlinks.append((self._prepare_path(name), target))

    def create_symlinks(self) -> None:
        """Make the links that were postponed."""
        if os.name == "nt":  # a link takes a privilege there, and packages for Windows have none
            return
        for path, target in self._postponed_symlinks:
            os.symlink(target, path)

    def _count_bytes(self, count: int) -> None:
        self._allowed_bytes -= count
        if self._allowed_bytes < 0:
            raise BadArchive("it holds far more than its size suggests")

    def _prepare_path(self, name: str) -> str:
        """Check a member's name, create its folder, and return its path."""
        if _UNSAFE_NAME.search(name):
            raise BadArchive(f"its file {name!r} would be written outside the package")
        # The name is normalized alone, since `normpath` may not touch the long form of a Windows path.
        normalized_name = os.path.normpath(name)
        if normalized_name == os.curdir:
            raise BadArchive("one of its files has no name")
        path = os.path.join(self._root, normalized_name)
        parent = os.path.dirname(path)
        if parent not in self._existing_folders:
            os.makedirs(parent, exist_ok=True)
            self._existing_folders.add(parent)
        return path
