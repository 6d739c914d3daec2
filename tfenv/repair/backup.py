"""This module keeps a copy of the packages that a fix changes, and puts them back if the fix fails."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from tfenv.cache.tree import walk_files
from tfenv.util.copying import link_or_copy
from tfenv.util.files import delete_tree, long_path, rename


@dataclass(frozen=True)
class Backup:
    """The state of an environment before a fix."""

    prefix: Path
    folder: Path  # it holds the saved files, under the names that they have in the environment
    saved_files: Collection[Path]
    watched_folders: Collection[Path]  # the folders that an install adds files to
    earlier_paths: Collection[Path]  # every file that was in those, and every folder that held one

    def restore(self) -> None:
        """Delete what the fix added, and put back what it changed or deleted."""
        for path in _list_files(self.watched_folders):
            if path not in self.earlier_paths:
                self._delete_with_new_folders(path)
        for path in self.saved_files:
            saved = self.folder / path.relative_to(self.prefix)
            if not _is_same_file(saved, path):
                path.parent.mkdir(parents=True, exist_ok=True)
                rename(long_path(saved), long_path(path))

    def discard(self) -> None:
        """Delete the saved files. Windows refuses while a program has one open, and then it stays."""
        shutil.rmtree(long_path(self.folder), ignore_errors=True)

    def _delete_with_new_folders(self, path: Path) -> None:
        """Delete a new file. An empty folder must not stay, since Python would import it as a package."""
        delete_tree(path)
        for folder in path.parents:
            if folder in self.earlier_paths or folder in self.watched_folders or any(folder.iterdir()):
                return
            folder.rmdir()


def make_backup(prefix: Path, files: Iterable[Path], watched_folders: Collection[Path]) -> Backup:
    """Save these files of an environment in a hidden folder inside it. Hard links make that quick."""
    earlier_files = _list_files(watched_folders)
    earlier_folders = {file.parent for file in earlier_files}
    earlier_folders |= {parent for folder in earlier_folders for parent in folder.parents}
    files_inside = [path for path in files if path.is_relative_to(prefix)]
    backup = Backup(
        prefix=prefix,
        folder=Path(tempfile.mkdtemp(prefix=".tfenv-backup-", dir=prefix)),
        saved_files={path for path in files_inside if path.is_file() or path.is_symlink()},
        watched_folders=watched_folders,
        earlier_paths={*earlier_files, *earlier_folders},
    )
    try:
        for path in backup.saved_files:
            _save_file(long_path(path), long_path(backup.folder / path.relative_to(prefix)))
    except BaseException:
        backup.discard()
        raise
    return backup


def _list_files(folders: Iterable[Path]) -> list[Path]:
    return [folder / name for folder in folders if folder.is_dir() for name in walk_files(folder)]


def _save_file(path: Path, saved: Path) -> None:
    saved.parent.mkdir(parents=True, exist_ok=True)
    if path.is_symlink():
        saved.symlink_to(path.readlink())
        return
    link_or_copy(str(path), str(saved))


def _is_same_file(saved: Path, path: Path) -> bool:
    """Tell whether the fix has left a file alone. A copy has the size and the date of its original."""
    if not os.path.lexists(path):
        return False
    first, second = long_path(saved).lstat(), long_path(path).lstat()
    return (first.st_size, first.st_mtime_ns) == (second.st_size, second.st_mtime_ns)
