"""This module refuses a package that would write outside its environment, or into tfenv's own folder.

A package can try that with a path such as `../file`, or by writing through a conda package's symbolic
link. The checks run before a package is linked, so they work on the packages' lists and not on the prefix.
A link that leads out is allowed as long as nothing is written through it, since real packages have those.
"""

# Over 20,000 files, pathlib would take longer than all the checks.
# ruff: noqa: PTH115

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tfenv.cache.entries import CacheEntry
from tfenv.errors import TfenvError
from tfenv.install.conda_contents import CondaContents, read_conda_contents
from tfenv.install.installed_paths import path_in_conda_prefix
from tfenv.install.layout import Layout
from tfenv.install.wheel_destination import WheelPlan
from tfenv.platforms import META_FOLDER

_RECORDS_FOLDER = "conda-meta"
_MOST_LINKS_IN_A_ROW = 40  # Linux's own limit
_MOST_FOLDERS_IN_A_PATH = 100
# In a text with one path on each line, a path that is forbidden or not in its shortest form has one of these.
_MARKS_OF_ODD_PATHS = ("\n/", "\n.", "./", ".\n", "//", "/\n")
# Matches `C:file` and `file:stream`, and `folder./file`, whose last dot Windows drops.
_UNSAFE_ON_WINDOWS = re.compile(r":|[^/.][. ]+(/|$)")


class _CondaFile(NamedTuple):
    """A file or link that a conda package installs."""

    entry: CacheEntry
    name: str  # in the unpacked package

    def read_link(self) -> str | None:
        """Return its target, or None if it is not a link. The package's own list may be wrong about that."""
        try:
            return os.readlink(f"{self.entry.unpacked_folder}/{self.name}")
        except (OSError, ValueError):
            return None


class _BadLink(Exception):
    """A path leads to a forbidden place. The arguments are the link at fault and where it leads."""


class Containment:
    """The checks for one environment. Give it the conda packages first, and then the wheels."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        # Every path below is folded, and relative to the conda prefix.
        # This gives the paths of each conda package's files, and their names in the unpacked package.
        self._paths_of_packages: dict[CacheEntry, tuple[list[str], list[str]]] = {}
        # Few paths have a second file, and a list or a `_CondaFile` for every path would be slow.
        self._first_files: dict[str, tuple[CacheEntry, str]] = {}
        self._more_files: dict[str, list[_CondaFile]] = {}
        self._known_places: dict[str, set[str]] = {}

    def check_conda_packages(self, entries: Sequence[CacheEntry]) -> None:
        """Raise an error if one of these packages would write to a forbidden place."""
        # The last name of a path is replaced and not followed, as a rule. These are the exceptions.
        followed_paths: list[tuple[str, str]] = []  # each with the label of its writer
        for entry in entries:
            content = read_conda_contents(entry)
            paths = _check_paths(entry, self._list_installed_paths(content))
            self._add_package(entry, paths, content.paths)
            generated = _check_paths(entry, list(self._list_generated_paths(content)))
            followed_paths += [(path, entry.label) for path in generated]
            # tfenv writes bytecode, and rattler writes records, without any package listing them.
            followed_paths += [
                (path, "tfenv")
                for path in paths
                if path.endswith("__pycache__") or path.startswith(_RECORDS_FOLDER)
            ]
        followed_paths += [
            (_fold(self._layout.site_packages), "tfenv"),
            (_fold(self._layout.scripts), "tfenv"),
        ]

        # A file that is written through a harmless link may itself be a link, so repeat until none is new.
        while self._add_files_behind_links():
            self._known_places.clear()
        for path, files in self._more_files.items():
            if len(self._list_files_at(path)) > 1:  # the second may be written through the first
                followed_paths.append((path, files[-1].entry.label))
        for path, writer in followed_paths:
            self._follow(path, writer)

    def check_wheels(self, wheels: Iterable[WheelPlan]) -> None:
        """Raise an error if one of these wheels would write to a forbidden place."""
        for wheel in wheels:
            # Unpacking has checked every name, but a data file can go to any folder of the prefix.
            paths = _check_paths(wheel.entry, list(wheel.data_links.values()))
            if self._layout.is_venv:
                continue  # its conda packages are in tfenv's own folder, so no wheel meets their links
            folders = _list_folders(wheel.module_links.values())
            paths += map(_fold, (*folders, *wheel.scripts, *wheel.metadata_files))
            for path in paths:
                self._follow(path, wheel.entry.label)

    def _list_installed_paths(self, content: CondaContents) -> list[str]:
        """Return the path in the prefix for each of a conda package's own paths."""
        if not content.is_noarch_python:
            return content.paths
        return [path_in_conda_prefix(name, self._layout) for name in content.paths]

    def _list_generated_paths(self, content: CondaContents) -> Iterator[str]:
        """Yield the paths that rattler writes to on a package's behalf."""
        yield f"{_RECORDS_FOLDER}/{content.record_name}"
        for name in content.entry_points:
            yield name if name.startswith("/") else f"{self._layout.scripts}/{name}"
        if content.site_packages:
            yield content.site_packages

    def _add_package(self, entry: CacheEntry, paths: list[str], names: list[str]) -> None:
        self._paths_of_packages[entry] = (paths, names)
        for path, name in zip(paths, names, strict=True):
            if path in self._first_files:
                self._more_files.setdefault(path, []).append(_CondaFile(entry, name))
            else:
                self._first_files[path] = (entry, name)

    def _list_files_at(self, path: str) -> list[_CondaFile]:
        first = [_CondaFile(*self._first_files[path])] if path in self._first_files else []
        return first + self._more_files.get(path, [])

    def _add_files_behind_links(self) -> bool:
        """List each conda file under every path where it may really land, and tell whether any was new."""
        moved = []
        for entry, (paths, names) in self._paths_of_packages.items():
            places = {folder: self._follow(folder, entry.label) for folder in _list_folders(paths)}
            if all(len(found) == 1 for found in places.values()):
                continue
            for path, name in zip(paths, names, strict=True):
                folder, _, last_name = path.rpartition("/")
                moved += [(_join(place, last_name), _CondaFile(entry, name)) for place in places[folder]]
        has_added = False
        for path, file in moved:
            if path.count("/") > _MOST_FOLDERS_IN_A_PATH:
                raise _refusal(file.entry.label, f"its file {file.name} lies behind a loop of links")
            if _is_in_own_folder(path):
                raise _refusal(file.entry.label, f"its file {file.name} would land in tfenv's own folder")
            if file not in self._list_files_at(path):
                self._more_files.setdefault(path, []).append(file)
                has_added = True
        return has_added

    def _follow(self, path: str, writer: str) -> set[str]:
        """Return the places that a path may lead to, or raise an error that names the link and the writer."""
        try:
            places = self._find_places(path)
        except _BadLink as error:
            link, problem = error.args
            raise TfenvError(
                f"Cannot install {link.entry.label}: its link {link.name} leads {problem}",
                context=f"The link points to {link.read_link()}, and {writer} would write through it.",
                hint=f"Choose another version of {link.entry.package.name}, or leave it out.",
            ) from None
        if len(places) > 1 and any(_is_in_own_folder(place) for place in places):
            raise _refusal(writer, f"a link leads its path {path} into tfenv's own folder")
        return places

    def _find_places(self, path: str) -> set[str]:
        """Return every place that a folded path may lead to.

        The order of linking decides whether a name ends up as a link or as a folder, so both count.
        """
        if not path:
            return {""}
        if path not in self._known_places:
            folder, _, name = path.rpartition("/")
            self._known_places[path] = self._enter(self._find_places(folder), name, ())
        return self._known_places[path]

    def _enter(self, folders: set[str], name: str, open_links: tuple[str, ...]) -> set[str]:
        """Return the places that one name in any of these folders may lead to.

        `open_links` are the links that are being followed. The system cannot write through a loop of them.
        """
        places = set()
        for folder in folders:
            place = _join(folder, name)
            places.add(place)
            if place not in self._first_files and place not in self._more_files:
                continue
            if place in open_links or len(open_links) > _MOST_LINKS_IN_A_ROW:
                continue
            for file in self._list_files_at(place):
                places |= self._follow_link(file, folder, (*open_links, place))
        return places

    def _follow_link(self, file: _CondaFile, folder: str, open_links: tuple[str, ...]) -> set[str]:
        """Return the places that a file in this folder leads to. There are none if it is not a link."""
        target = file.read_link()
        if target is None:
            return set()
        if target.startswith("/"):
            raise _BadLink(file, "out of the environment")
        places = {folder}
        for name in _fold(target).split("/"):
            if name == "..":
                if "" in places:
                    raise _BadLink(file, "out of the environment")
                places = {place.rpartition("/")[0] for place in places}
            elif name not in ("", "."):
                places = self._enter(places, name, open_links)
        if any(_is_in_own_folder(place) for place in places):
            raise _BadLink(file, "into tfenv's own folder")
        return places


def _check_paths(entry: CacheEntry, paths: list[str]) -> list[str]:
    """Do `_check_path` for each path. Most lists are plain, and one look at the whole list shows that."""
    text = _fold("\n".join(paths))
    folded_paths = text.split("\n")
    lines = f"\n{text}\n"
    is_plain = len(folded_paths) == len(paths) and not any(mark in lines for mark in _MARKS_OF_ODD_PATHS)
    if is_plain and os.name != "nt":
        return folded_paths
    return [_check_path(entry, path) for path in paths]


def _check_path(entry: CacheEntry, path: str) -> str:
    """Return a package's path in its folded and shortest form, or raise an error if it is forbidden."""
    folded = _fold(path)
    is_unsafe_on_windows = os.name == "nt" and _UNSAFE_ON_WINDOWS.search(folded)
    if folded.startswith("/") or "/../" in f"/{folded}/" or is_unsafe_on_windows:
        raise _refusal(entry.label, f"its file {path} would be written outside the environment")
    if "./" in folded or "//" in folded or folded.endswith(("/", ".")):
        folded = posixpath.normpath(folded)
    if _is_in_own_folder(folded):
        raise _refusal(entry.label, f"its file {path} would be written into tfenv's own folder")
    return folded


def _fold(path: str) -> str:
    """Return one spelling for all the paths that Windows or macOS takes for the same."""
    if os.name == "nt":
        path = path.replace("\\", "/")
    return unicodedata.normalize("NFD", path).casefold()


def _list_folders(paths: Iterable[str]) -> list[str]:
    return sorted({path.rpartition("/")[0] for path in paths})


def _is_in_own_folder(path: str) -> bool:
    return path.partition("/")[0] == META_FOLDER


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _refusal(label: str, problem: str) -> TfenvError:
    return TfenvError(
        f"Cannot install {label}: {problem}", hint="Choose another version of it, or leave it out."
    )
