"""This module keeps `cache clean` away from the solvers' indexes and Pythons while a run is solving."""

from contextlib import AbstractContextManager

from tfenv.progress import Progress
from tfenv.util.claims import Claims
from tfenv.util.paths import cache_dir


def solver_claims() -> Claims:
    """Return the claims of the runs that are solving. Each one covers all the solvers' files."""
    return Claims(cache_dir() / "solving-v1")


def claim_solver_files(progress: Progress) -> AbstractContextManager[None]:
    """Make `cache clean` wait for the end of the block. If a clean is already deleting, wait for it first."""
    return solver_claims().claim_if_writable(["solver-files"], progress)
