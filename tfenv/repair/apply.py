"""This module applies a fix to an environment, in place. A fix that fails leaves it as it was."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from tfenv.cache.tree import walk_files
from tfenv.diagnose.installation import Installation
from tfenv.diagnose.wording import join_first
from tfenv.errors import TfenvError
from tfenv.install.installed_packages import Distribution
from tfenv.platforms import scripts_dir_in, site_packages_in
from tfenv.progress import Progress
from tfenv.repair.backup import Backup, make_backup
from tfenv.repair.model import Fix, PackageChange
from tfenv.repair.uv_pip import raise_if_failed, run_uv_pip
from tfenv.util.process import quote_command
from tfenv.wiring.wire import wire


def apply_fix(installation: Installation, fix: Fix, progress: Progress, *, offline: bool) -> None:
    """Change the environment's packages, and then its wiring. If either fails, put everything back."""
    prefix = installation.prefix
    install_folders = [site_packages_in(prefix, installation.version), scripts_dir_in(prefix)]
    old_files = _list_files_to_replace(installation, fix.package_changes)
    _check_can_write({prefix, *install_folders, *(path.parent for path in old_files)})

    with progress.step("Saving the files that will change"):
        backup = make_backup(prefix, old_files, install_folders)
    try:
        if fix.package_changes:
            with progress.step("Changing the packages"):
                _change_packages(installation, fix.package_changes, offline=offline)
        if fix.wiring:
            wire(prefix, fix.wiring)
    except BaseException:
        _roll_back(backup, installation, fix, progress)
        raise
    backup.discard()


def make_undo_command(python: Path, fix: Fix) -> str | None:
    """Return the command that brings back the versions which a fix replaces, or None if it replaces none."""
    if not fix.earlier_pins:
        return None
    return quote_command([python, "-m", "pip", "install", *fix.earlier_pins])


def _list_files_to_replace(installation: Installation, changes: Sequence[PackageChange]) -> set[Path]:
    files: set[Path] = set()
    for change in changes:
        for distribution in installation.find_all(change.name):
            if installation.contains(distribution.folder):
                files.update(_list_files_of(distribution))
    return files


def _list_files_of(distribution: Distribution) -> list[Path]:
    """Return the files that uv deletes with a package. For an old `.egg-info`, it goes by `top_level.txt`."""
    paths = [distribution.metadata_path]
    if distribution.metadata_path.suffix == ".egg-info":
        for module in filter(str.isidentifier, distribution.read("top_level.txt").split()):
            paths += [distribution.folder / module, distribution.folder / f"{module}.py"]
    files = distribution.read_files()
    for path in paths:
        files += [path / name for name in walk_files(path)] if path.is_dir() else [path]
    return files


def _check_can_write(folders: Collection[Path]) -> None:
    """Refuse a fix that would stop half way, as it does after a `sudo pip install`."""
    # uv deletes a package's bytecode too, which its record need not list.
    folders = {*folders, *(folder / "__pycache__" for folder in folders)}
    closed = {folder for folder in folders if folder.is_dir() and not os.access(folder, os.W_OK | os.X_OK)}
    outermost = sorted(str(folder) for folder in closed if closed.isdisjoint(folder.parents))
    if outermost:
        raise TfenvError(
            f"You cannot write to {join_first(outermost)}",
            context="The fix must change files there. Nothing was changed.",
            hint="Run this as the owner of those files, or ask the owner to give them to your account. "
            "A `sudo pip install` leaves files that belong to root.",
        )


def _change_packages(installation: Installation, changes: Sequence[PackageChange], *, offline: bool) -> None:
    pins = [f"{change.name}=={change.new_version}" for change in changes if change.new_version]
    names_to_remove = [change.name for change in changes if change.new_version is None]
    install_arguments = ["--no-deps", "--reinstall", "--", *pins]

    # Installing first fetches everything, so the environment stays whole during the download.
    raise_if_failed(run_uv_pip(installation, "install", install_arguments, offline=offline))
    if names_to_remove:
        raise_if_failed(run_uv_pip(installation, "uninstall", ["--", *names_to_remove], offline=offline))
        # A removed TensorFlow takes with it the files that it shared with the one that stays.
        raise_if_failed(run_uv_pip(installation, "install", install_arguments, offline=offline))


def _roll_back(backup: Backup, installation: Installation, fix: Fix, progress: Progress) -> None:
    """Put the old packages back. If that fails too, tell the user how to do it."""
    try:
        with progress.step("Putting the old packages back"):
            backup.restore()
    except OSError as error:
        undo_command = make_undo_command(installation.python, fix)
        way_back = f" Or install the old versions again with `{undo_command}`." if undo_command else ""
        progress.warn(
            f"The fix failed, and tfenv could not undo all of it: {error}. "
            f"To undo the rest, copy the files in {backup.folder} back into {backup.prefix}.{way_back}"
        )
        return
    backup.discard()
    progress.note("The fix did not finish, so tfenv left the environment as it was.")
