"""This module imports `conda_writer`, and with it conda-lock, which takes about a second.

Only writing a `conda-lock.yml` needs it, and a solve can hide the wait behind its own.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tfenv.lock.model import Lock


def load_conda_writer() -> Callable[[Lock], str]:
    """Return the function that renders a lock as `conda-lock.yml`."""
    with _restoring_conda_root():
        return _import_writer()


@contextmanager
def preload_conda_writer() -> Iterator[None]:
    """Import the writer on another thread while the block runs, and wait for it at the end.

    If the import fails, `load_conda_writer` tries again and raises the error.
    """
    with _restoring_conda_root(), ThreadPoolExecutor(1) as background:
        background.submit(_import_writer)
        yield


def _import_writer() -> Callable[[Lock], str]:
    from tfenv.lock.formats.conda_writer import render_conda_lock  # slow to import

    return render_conda_lock


@contextmanager
def _restoring_conda_root() -> Iterator[None]:
    """Remove the CONDA_ROOT that importing conda-lock sets, which the user's programs would inherit."""
    was_set = "CONDA_ROOT" in os.environ
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop("CONDA_ROOT", None)
