"""This module lists a project's own files, in one walk that every reader shares.

A project can hold a million images beside its code, so the walk has three limits:

- It leaves a folder after `_MAX_ENTRIES_WITHOUT_CODE` entries in and below it with no code among them.
- From each folder it lists at most `_MAX_FILES_OF_ONE_KIND` files of one suffix, unless they are code.
- It enters no more folders once it has listed `MAX_FILES` files.
"""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from tfenv.errors import BadRequest

CODE_SUFFIXES = (".py", ".ipynb")
MAX_FILES = 200_000

_MAX_ENTRIES_WITHOUT_CODE = 5000
_MAX_FILES_OF_ONE_KIND = 1000
# A subfolder counts for at most this many entries, so that `data/` alone does not hide `src/` beside it.
_MAX_SUBFOLDER_WEIGHT = 250
_MAX_DEPTH = 40

_SKIPPED_FOLDERS = frozenset(
    {"__MACOSX", "__pycache__", "__pypackages__", "dist-packages", "node_modules", "site-packages"}
)
_SKIPPED_FOLDER_SUFFIXES = (".egg-info", ".dist-info", ".egg")
# A project's own package can have one of these names too.
_BUILD_FOLDERS = frozenset({"build", "_build", "dist", "htmlcov", "wandb"})
# Other hidden folders hold the state of a tool, as .git, .tox and .ipynb_checkpoints do.
_KEPT_HIDDEN_FOLDERS = frozenset(
    {
        ".azure-pipelines",
        ".binder",
        ".buildkite",
        ".ci",
        ".circleci",
        ".devcontainer",
        ".docker",
        ".github",
        ".gitlab",
        ".kokoro",
        ".travis",
    }
)
# An environment can have any name, and `env` is often a package, so only what it holds can tell.
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta", "bin/activate_this.py", "Scripts/activate_this.py")


@dataclass(frozen=True)
class ProjectFiles:
    """The regular files of a project."""

    root: Path
    paths: tuple[str, ...]  # relative to the root, with forward slashes, and sorted
    is_cut_short: bool = False  # the project has more than `MAX_FILES` files


def list_project_files(path: Path) -> ProjectFiles:
    """List the files in a folder and below it. Given a file, list that file alone."""
    if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        return ProjectFiles(path.parent, (path.name,))
    walk = _Walk(Path(os.path.realpath(path)))
    try:
        walk.visit(str(walk.root), "")
    except OSError as error:
        raise BadRequest(f"Cannot read {path}: {error.strerror}", hint="Check the path.") from error
    return ProjectFiles(path, tuple(sorted(walk.paths)), walk.is_cut_short)


@dataclass
class _Contents:
    """What has been seen so far in one folder and below it."""

    entry_count: int = 0
    has_code: bool = False

    @property
    def is_data(self) -> bool:
        return not self.has_code and self.entry_count >= _MAX_ENTRIES_WITHOUT_CODE


@dataclass
class _Walk:
    """A walk in progress."""

    root: Path  # with its links resolved
    paths: list[str] = field(default_factory=list)
    is_cut_short: bool = False

    def visit(self, folder: str, prefix: str) -> _Contents:
        """List a folder and its subfolders. The prefix is its relative path, with a slash at the end."""
        # The root is never taken for data, since one script can lie among any number of images.
        contents = _Contents(has_code=not prefix)
        subfolders = self._list_files(folder, prefix, contents)
        if prefix.count("/") >= _MAX_DEPTH:
            return contents
        for name in sorted(subfolders):
            if len(self.paths) >= MAX_FILES:
                self.is_cut_short = True
            if contents.is_data or self.is_cut_short:
                break
            subfolder = os.path.join(folder, name)  # noqa: PTH118 - Path is several times slower
            if _is_skipped(subfolder, name):
                continue
            try:
                below = self.visit(subfolder, f"{prefix}{name}/")
            except OSError:
                continue  # a folder that the user may not read is no part of their project
            contents.entry_count += min(below.entry_count, _MAX_SUBFOLDER_WEIGHT)
            contents.has_code |= below.has_code
        return contents

    def _list_files(self, folder: str, prefix: str, contents: _Contents) -> list[str]:
        """List the files directly in a folder, and return the names of its subfolders."""
        subfolders = []
        suffix_counts: Counter[str] = Counter()
        with os.scandir(folder) as entries:
            for entry in entries:
                contents.entry_count += 1
                if contents.is_data:
                    break
                if entry.is_dir(follow_symlinks=False):
                    subfolders.append(entry.name)
                    continue
                is_code = entry.name.endswith(CODE_SUFFIXES)
                if not is_code and not entry.name.startswith("requirements"):
                    suffix = entry.name.rpartition(".")[2]
                    suffix_counts[suffix] += 1
                    if suffix_counts[suffix] > _MAX_FILES_OF_ONE_KIND:
                        continue
                if self._is_own_file(entry):
                    self.paths.append(prefix + entry.name)
                    contents.has_code |= is_code
        return subfolders

    def _is_own_file(self, entry: os.DirEntry[str]) -> bool:
        """Tell whether this is a regular file, or a link to one inside the project."""
        if not entry.is_symlink():
            return entry.is_file()
        target = Path(os.path.realpath(entry.path))
        return target.is_relative_to(self.root) and os.path.isfile(target)  # noqa: PTH113


def _is_skipped(folder: str, name: str) -> bool:
    """Tell whether a folder holds something other than the project's own files."""
    if name.startswith(".") and name not in _KEPT_HIDDEN_FOLDERS:
        return True
    if name in _SKIPPED_FOLDERS or name.endswith(_SKIPPED_FOLDER_SUFFIXES):
        return True
    if name in _BUILD_FOLDERS and not os.path.lexists(f"{folder}/__init__.py"):
        return True
    if any(os.path.lexists(f"{folder}/{marker}") for marker in _ENVIRONMENT_MARKERS):
        return True
    # A junction on Windows passes for a plain folder, though it can lead anywhere.
    return os.path.realpath(folder) != folder
