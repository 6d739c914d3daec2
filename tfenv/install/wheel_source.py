"""This module presents a wheel that is unpacked in the cache to the `installer` library."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import EntryPoint, PathDistribution
from typing import BinaryIO, NamedTuple, cast

from installer.exceptions import InvalidWheelSource
from installer.records import InvalidRecordEntry, parse_record_file
from installer.sources import WheelContentElement, WheelSource
from packaging.version import Version

from tfenv.cache.entries import CacheEntry
from tfenv.cache.tree import SealedTree
from tfenv.cache.wheel_folders import find_wheel_folders
from tfenv.errors import TfenvError

_LAUNCHER_GROUPS = ("console_scripts", "gui_scripts")
# Matches a name that is not one file's, such as `../tool`, `a\b` or `..`.
_UNSAFE_LAUNCHER_NAME = re.compile(r"[/\\]|^\.*$")


class CachedFile(NamedTuple):
    """A file of the wheel, with the hash and size that the wheel's RECORD gives for it, if any.

    `installer` passes a stream from the source to the destination without reading it. This goes in the
    stream's place, since a file that will be linked need not be opened.
    """

    name: str  # relative to the unpacked wheel
    hash: str = ""
    size: str = ""


class UnpackedWheel(WheelSource):
    """A wheel that is read from its folder in the cache, in place of its archive."""

    def __init__(self, entry: CacheEntry, tree: SealedTree) -> None:
        super().__init__(entry.package.name, entry.package.version)
        self._entry = entry
        self._tree = tree
        self._folders = find_wheel_folders(entry, tree)

    @property
    def dist_info_dir(self) -> str:
        """The name of the `.dist-info` folder, as the wheel spells it."""
        return self._folders.dist_info

    @property
    def data_dir(self) -> str:
        """The name of the `.data` folder, as the wheel spells it."""
        return self._folders.data

    @property
    def dist_info_filenames(self) -> list[str]:
        """The names of the files in the `.dist-info` folder."""
        folder = f"{self.dist_info_dir}/"
        return [name.removeprefix(folder) for name in self._tree.files if name.startswith(folder)]

    def read_dist_info(self, filename: str) -> str:
        """Return the text of a file in the `.dist-info` folder. It is empty if there is no such file."""
        if filename == "entry_points.txt":
            return self._render_launchers()
        try:
            return (self._tree.root / self.dist_info_dir / filename).read_text("utf-8", errors="replace")
        except FileNotFoundError:
            return ""

    def get_contents(self) -> Iterator[WheelContentElement]:
        """Yield each file of the wheel, with a `CachedFile` as its stream."""
        recorded_files = self._read_record()
        data_dir = self.data_dir
        for name in self._tree.files:
            if "/__pycache__/" in f"/{name}":
                continue  # `installer` would skip it with a warning; tfenv compiles its own bytecode
            if name.startswith(data_dir):
                self._check_data_file(name)
            file = recorded_files.get(name) or CachedFile(name)
            is_executable = False  # a link has the mode of the cached file, so nothing reads this
            record_row = (name, "", "")  # `installer` uses only the name, and would reject a damaged hash
            yield record_row, cast("BinaryIO", file), is_executable

    def _check_data_file(self, name: str) -> None:
        """Refuse a file that is in the place of the `.data` folder or of one of its parts.

        `installer` does not notice these, and would hang or crash.
        """
        folder = name.rpartition("/")[0]
        if self.data_dir in (name, folder):
            raise InvalidWheelSource(self, f"{name} is not contained in a valid .data subdirectory.")

    def _read_record(self) -> dict[str, CachedFile]:
        """Return the files in the wheel's RECORD. Those after a damaged row are installed with no hash."""
        lines = [line for line in self.read_dist_info("RECORD").splitlines() if line]
        files = {}
        with suppress(InvalidRecordEntry, csv.Error):
            for name, file_hash, size in parse_record_file(lines):
                files[name] = CachedFile(name, file_hash, size)
        return files

    def _render_launchers(self) -> str:
        """Return an `entry_points.txt` that lists exactly the launchers to make.

        `installer` cannot be given the wheel's own file: it rejects repeated names, which pip and uv accept.
        """
        entry_points = self._read_entry_points()
        lines = []
        for group in _LAUNCHER_GROUPS:
            functions = {}
            for entry_point in entry_points:
                if entry_point.group == group and _can_be_launched(entry_point):
                    for name in _launcher_names(entry_point.name, self._entry.target.python):
                        functions[name] = f"{entry_point.module}:{entry_point.attr}"
            lines.append(f"[{group}]")
            lines += [f"{name} = {function}" for name, function in functions.items()]
        return "\n".join(lines)

    def _read_entry_points(self) -> list[EntryPoint]:
        try:
            return list(PathDistribution(self._tree.root / self.dist_info_dir).entry_points)
        except (ValueError, TypeError) as error:
            raise TfenvError(
                f"{self._entry.label} has a damaged entry_points.txt", hint="Choose another version of it."
            ) from error


def _can_be_launched(entry_point: EntryPoint) -> bool:
    """Tell whether an entry point names a function, and has a name that is safe for a file."""
    reference = entry_point.pattern.match(entry_point.value)
    if reference is None or not reference["attr"]:
        return False
    return not _UNSAFE_LAUNCHER_NAME.search(entry_point.name)


def _launcher_names(name: str, python: Version) -> list[str]:
    """Return the launchers that an entry point gets.

    pip's wheel may name the Python that built it, as in `pip3.8`. Like pip and uv, name the real one.
    """
    if name == "pip":
        return [name, f"pip{python.major}.{python.minor}"]
    if name.startswith("pip3."):
        return []
    return [name]
