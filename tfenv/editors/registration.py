"""This module tells conda, Jupyter and editors that an environment has come, changed or gone.

An environment works without any of them, so a failure here is ignored.
"""

import os
from contextlib import suppress
from pathlib import Path

from tfenv.editors import conda_list
from tfenv.editors.kernels import remove_kernels, rename_kernels
from tfenv.errors import TfenvError
from tfenv.store import Environment
from tfenv.util.paths import NoHomeFolder

# `Path.home()` raises RuntimeError for an account that has no home folder.
_HOME_FOLDER_ERRORS = (OSError, RuntimeError, NoHomeFolder)


def register_environment(environment: Environment) -> None:
    """Add a conda environment to conda's list, where editors find it. A virtual environment has no list."""
    if environment.target.backend == "conda":
        with suppress(*_HOME_FOLDER_ERRORS):
            conda_list.add_prefix(environment.prefix)


def refresh_registration(environment: Environment, *, moved_from: Path | None) -> None:
    """Update conda's list and the Jupyter kernel after a rebuild, which may have changed TensorFlow."""
    _forget_old_folder(moved_from)
    if environment.target.backend != "conda":
        with suppress(*_HOME_FOLDER_ERRORS):
            conda_list.remove_prefix(environment.prefix)
    with suppress(*_HOME_FOLDER_ERRORS, TfenvError, ValueError):
        rename_kernels(environment)


def unregister_environment(environment: Environment) -> None:
    """Take an environment off conda's list, and delete its Jupyter kernel."""
    with suppress(TfenvError):  # an environment with a damaged record can still be removed
        _forget_old_folder(environment.moved_from)
    with suppress(*_HOME_FOLDER_ERRORS):
        conda_list.remove_prefix(environment.prefix)
    with suppress(*_HOME_FOLDER_ERRORS):
        remove_kernels(environment.prefix)


def _forget_old_folder(moved_from: Path | None) -> None:
    if moved_from and not os.path.lexists(moved_from):  # the original of a copy is still there
        with suppress(*_HOME_FOLDER_ERRORS):
            conda_list.remove_prefix(moved_from)
