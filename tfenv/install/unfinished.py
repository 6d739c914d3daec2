"""This module finds the user's files in an environment whose install or removal was interrupted.

Such an environment lacks some of its packages' records. So a file that no record lists is also looked for
among the packages' files in the cache.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from tfenv.cache.entries import CacheEntry
from tfenv.cache.tree import find_intact_tree
from tfenv.install.inventory import find_foreign_files
from tfenv.platforms import meta_dir_in, scripts_dir_in
from tfenv.util.files import DRAFT_SUFFIX

# What conda and Python put at the top of an environment's folder, in lower case.
_STANDARD_NAMES = frozenset(
    """
    bin compiler_compat dlls doc etc include lib lib64 libexec library libs license.txt license_python.txt
    man menu nvvm sbin scripts share ssl tools
    """.split()  # noqa: SIM905 - as a list, it would take a line for each name
)
_STANDARD_ENDINGS = (".dll", ".exe", ".pdb", "-linux-gnu")
# Matches the folders of a package whose files are installed elsewhere, such as `jupyter-1.0.data/scripts/`.
_MOVED_FOLDER = re.compile(r"^([^/]+\.data/[^/]+|site-packages|python-scripts)/")
# Matches the folders that such files go to. rattler uses the last for a file that two packages ship.
_INSTALL_FOLDER = re.compile(r"^(.*?/site-packages|bin|Scripts|include/site/[^/]+/[^/]+|__clobbers__/[^/]+)/")
# Matches tfenv's `.RECORD.1f2e3d4c.tmp`, and rattler's or uv's `.tmpA1b2C3`.
_DRAFT = re.compile(rf"(^|/)(\.[^/]+{re.escape(DRAFT_SUFFIX)}$|\.tmp\w+(/|$))")
_LAUNCHER_BYTES_READ = 1000
_COPY_DELAY_NANOSECONDS = 100_000_000


def find_foreign_files_in_unfinished(prefix: Path, entries: Sequence[CacheEntry]) -> list[Path]:
    """Return the files that the install of these packages did not write. With no lock, give no entries."""
    unlisted = [path for path in find_foreign_files(prefix) if not _is_made_by_install(path, prefix)]
    if not unlisted:
        return []
    trees = [find_intact_tree(entry.unpacked_folder) for entry in entries]
    cached_names = {_MOVED_FOLDER.sub("", name) for tree in trees if tree for name in tree.files}
    unknown = [path for path in unlisted if cached_names.isdisjoint(_list_names_in_package(path, prefix))]
    if trees and all(trees):
        return unknown
    return [path for path in unknown if not _looks_installed(path, prefix)]


def _list_names_in_package(path: Path, prefix: Path) -> list[str]:
    """Return the names that an installed file can have had in its package."""
    name = path.relative_to(prefix).as_posix()
    return [name, _INSTALL_FOLDER.sub("", name)]


def _is_made_by_install(path: Path, prefix: Path) -> bool:
    """Tell whether this is a draft, metadata or an entry point's launcher. The cache may hold none."""
    name = path.relative_to(prefix).as_posix()
    if _DRAFT.search(name) or ".dist-info/" in name:
        return True
    if path.parent != scripts_dir_in(prefix) or not path.is_file():
        return False
    if path.name.endswith((".exe", "-script.py")):
        return True
    with path.open("rb") as file:
        start = file.read(_LAUNCHER_BYTES_READ)
    return not start or (start.startswith(b"#!") and b"sys.argv[0] = " in start)


def _looks_installed(path: Path, prefix: Path) -> bool:
    """Judge a file by its place and its dates, for when the cache no longer has every package."""
    top_name = path.relative_to(prefix).parts[0].lower()
    if top_name not in _STANDARD_NAMES and not top_name.endswith(_STANDARD_ENDINGS):
        return False
    status = path.lstat()
    is_link = path.is_symlink() or status.st_nlink > 1
    is_copy_with_old_date = status.st_ctime_ns - status.st_mtime_ns > _COPY_DELAY_NANOSECONDS
    # A removal begins by deleting a file of tfenv's own, and the user has agreed to lose what is older.
    is_older_than_removal = status.st_mtime_ns < meta_dir_in(prefix).stat().st_mtime_ns
    return is_link or is_copy_with_old_date or is_older_than_removal
