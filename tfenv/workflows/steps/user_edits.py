"""This module finds the files that the user has edited in an environment, and keeps them through a rebuild.

An edit is carried over if the new environment would hold the very file that the user started from.
"""

import os
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from tfenv import store
from tfenv.diagnose.wording import join_first
from tfenv.errors import BadRequest, TfenvError
from tfenv.install.changed_files import find_changed_files, read_build_time
from tfenv.install.installed_packages import CondaPackage, Distribution
from tfenv.lock.model import PlatformLock
from tfenv.progress import Progress
from tfenv.store import Environment
from tfenv.store.activation import constraints_file_in
from tfenv.util.files import long_path
from tfenv.util.paths import home_dir
from tfenv.util.process import quote_command
from tfenv.wiring.project_paths import project_paths_file
from tfenv.wiring.wire import wiring_files
from tfenv.workflows.steps.resolved_lock import ResolvedLock

# No package lists the files below. conda writes these on the user's command, and a build never does.
_CONDA_SETTINGS = ("conda-meta/state", "conda-meta/frozen")
# A build writes these, and their text depends only on the environment's folder and its Python.
_BUILD_SETTINGS = (
    ".gitignore",
    "pip.conf",
    "pip.ini",
    "pyvenv.cfg",
    "bin/activate",
    "bin/[Aa]ctivate.*",
    "Scripts/activate",
    "Scripts/[Aa]ctivate.*",
    "Scripts/deactivate.bat",
)
_CONDA_PINS = "conda-meta/pinned"

# Some file systems keep times only to two seconds.
_TIME_STEP_NANOSECONDS = 2_000_000_000


@dataclass(frozen=True)
class Edit:
    """A file that is no longer as the build left it. tfenv cannot tell a patch from damage."""

    name: str  # relative to the environment, with forward slashes
    owners: tuple[CondaPackage | Distribution, ...] = ()  # empty for a file of settings

    def __str__(self) -> str:
        return str(Path(self.name))


def find_edits(environment: Environment) -> list[Edit]:
    """Return the files of packages and of settings that were changed after the build."""
    edits = {name: Edit(name) for name in _find_changed_settings(environment)}
    for file in find_changed_files(environment):
        if not file.is_missing:
            edits[file.name] = Edit(file.name, file.owners)
    return [edits[name] for name in sorted(edits)]


def find_lost_edits(
    environment: Environment, new_lock: ResolvedLock | None, *, discard_edits: bool
) -> list[Edit]:
    """Return the edits that a rebuild from this lock would not carry over. With no lock, that is all of them.

    `discard_edits` says that the user wants every file as the lock has it.
    """
    edits = find_edits(environment)
    if new_lock is None:
        return edits
    carried = set(_select_edits_to_carry(edits, environment, new_lock, discard_edits=discard_edits))
    return [edit for edit in edits if edit not in carried]


def carry_edits_over(
    new: Environment, new_lock: ResolvedLock, progress: Progress, *, discard_edits: bool
) -> None:
    """Copy the edits that still apply from the environment that was moved aside into its ready successor."""
    old = Environment(new.previous_dir)
    if not old.is_ready:
        return
    edits = _select_edits_to_carry(find_edits(old), old, new_lock, discard_edits=discard_edits)
    if not edits:
        return
    # With a date after the build, the file still counts as edited, and Python compiles it again.
    edited_at = read_build_time(new) + _TIME_STEP_NANOSECONDS
    for edit in edits:
        copy = _copy_file(edit.name, old.prefix, new.prefix)
        if not copy.is_symlink():
            os.utime(copy, ns=(edited_at, edited_at))
    message = f"Kept your changes to {join_first([str(edit) for edit in edits])}."
    if any(edit.owners for edit in edits):
        repair_command = quote_command(["tfenv", "repair", store.get_name_or_prefix(new)])
        message += f" To get the original files back, run `{repair_command}`."
    progress.note(message)


def save_edits(environment: Environment, edits: Sequence[Edit]) -> Path:
    """Copy these files into a new folder outside the environment, and return that folder."""
    saved_dir = home_dir() / "saved"
    folder = saved_dir / f"{environment.name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    try:
        folder.mkdir(mode=0o700, parents=True)  # pip.conf can hold a password
        for edit in edits:
            _copy_file(edit.name, environment.prefix, folder)
    except OSError as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise TfenvError(
            f"Cannot save your changed files in {saved_dir}: {error.strerror}",
            context=f"{environment.name} was left as it is. You changed {join_first(list(map(str, edits)))}.",
            hint="Make room there, or move those files out of the environment. Then run this command again.",
        ) from error
    return folder


def read_own_lock(environment: Environment) -> ResolvedLock | None:
    """Return the lock that an environment was built from, or None if it is missing or damaged."""
    try:
        return ResolvedLock.from_environment(environment)
    except BadRequest:
        return None


def _find_changed_settings(environment: Environment) -> list[str]:
    """Return the changed files that no package lists. No hash of them is known, so their dates decide."""
    prefix, target = environment.prefix, environment.target
    written_by_build = [path for pattern in _BUILD_SETTINGS for path in prefix.glob(pattern)]
    written_by_build += [prefix / _CONDA_PINS, constraints_file_in(prefix), *wiring_files(prefix, target)]
    built_at = read_build_time(environment)

    names = [name for name in _CONDA_SETTINGS if (prefix / name).is_file()]
    for path in written_by_build:
        is_kept_current_by_tfenv = path == project_paths_file(prefix, target)
        if path.is_file() and path.lstat().st_mtime_ns > built_at and not is_kept_current_by_tfenv:
            names.append(path.relative_to(prefix).as_posix())
    return names


def _select_edits_to_carry(
    edits: Sequence[Edit], environment: Environment, new_lock: ResolvedLock, *, discard_edits: bool
) -> list[Edit]:
    own_lock = read_own_lock(environment) if edits else None
    if own_lock is None:
        return []
    old, new = own_lock.platform_lock, new_lock.platform_lock
    if old.target.backend != new.target.backend:
        return []
    conda_settings = [edit for edit in edits if edit.name in _CONDA_SETTINGS]
    if discard_edits or old.target.python != new.target.python:
        return conda_settings

    same_packages = {name for name, *_ in _describe_archives(old) & _describe_archives(new)}
    has_same_pins = (old.target, old.constraints) == (new.target, new.constraints)
    pin_files = (_CONDA_PINS, constraints_file_in(Path()).as_posix())

    def has_same_original(edit: Edit) -> bool:
        if environment.has_moved and "/site-packages/" not in edit.name:
            return False  # scripts and settings hold the old folder's path
        if edit.owners:
            return all(_qualified_name(owner) in same_packages for owner in edit.owners)
        if edit.name in pin_files:
            return has_same_pins
        is_build_setting = any(Path(edit.name).match(pattern) for pattern in _BUILD_SETTINGS)
        return is_build_setting and _list_pythons(old) == _list_pythons(new)

    return [edit for edit in edits if edit in conda_settings or has_same_original(edit)]


def _describe_archives(locked: PlatformLock) -> set[tuple[str, str, str]]:
    """Return each package's name in the environment, with what identifies the file that it came from."""
    pairs = zip(locked.packages, locked.packages_to_fetch, strict=True)
    return {(package.qualified_name, fetched.sha256, fetched.commit) for package, fetched in pairs}


def _list_pythons(locked: PlatformLock) -> list[str]:
    return [package.version for package in locked.conda_packages if package.name == "python"]


def _qualified_name(owner: CondaPackage | Distribution) -> str | None:
    """Return the package's name in a lock, or None if it is not from the lock."""
    if isinstance(owner, CondaPackage):
        return f"conda/{owner.name}"
    return f"pip/{canonicalize_name(owner.name)}" if owner.installer == "tfenv" else None


def _copy_file(name: str, from_folder: Path, to_folder: Path) -> Path:
    copy = long_path(to_folder / name)
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.unlink(missing_ok=True)  # it may be a hard link into the cache
    shutil.copy2(long_path(from_folder / name), copy, follow_symlinks=False)
    return copy
