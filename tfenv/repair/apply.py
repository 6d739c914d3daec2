"""This module applies a fix to an environment, in place."""

import os
from collections.abc import Sequence

from tfenv.diagnose.installation import Installation
from tfenv.errors import TfenvError
from tfenv.progress import Progress
from tfenv.repair.model import Fix, PackageChange
from tfenv.repair.uv_pip import raise_if_failed, run_uv_pip
from tfenv.wiring.wire import wire


def apply_fix(installation: Installation, fix: Fix, progress: Progress, *, offline: bool) -> None:
    """Change the environment's packages, and then its wiring."""
    if not os.access(installation.prefix, os.W_OK):
        raise TfenvError(
            f"You cannot write to {installation.prefix}", hint="Run this as the environment's owner."
        )
    if fix.package_changes:
        with progress.step("Changing the packages"):
            _change_packages(installation, fix.package_changes, offline=offline)
    if fix.wiring:
        wire(installation.prefix, fix.wiring)


def _change_packages(installation: Installation, changes: Sequence[PackageChange], *, offline: bool) -> None:
    pins = [f"{change.name}=={change.new_version}" for change in changes if change.new_version]
    names_to_remove = [change.name for change in changes if change.new_version is None]
    install_arguments = ["--no-deps", "--reinstall", "--", *pins]

    # Installing first fetches everything, so a failed download leaves the environment as it was.
    raise_if_failed(run_uv_pip(installation, "install", install_arguments, offline=offline))
    if names_to_remove:
        raise_if_failed(run_uv_pip(installation, "uninstall", ["--", *names_to_remove], offline=offline))
        # A removed TensorFlow takes with it the files that it shared with the one that stays.
        raise_if_failed(run_uv_pip(installation, "install", install_arguments, offline=offline))
