"""This module does the slow part of an install, which needs only the cache and not the environment."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tfenv.cache.entries import CacheEntry, cache_entries, packages_dir
from tfenv.cache.file_locks import claim_entries
from tfenv.cache.tree import SealedTree, seal_path
from tfenv.cache.unpacked_packages import ensure_built, ensure_unpacked
from tfenv.errors import BadRequest
from tfenv.install.early_compiling import compile_in_background
from tfenv.install.prefix_checks import check_prefix_characters
from tfenv.install.scratch_python import scratch_python_in_cache
from tfenv.lock.model import PlatformLock
from tfenv.progress import Progress
from tfenv.util.mounts import is_on_noexec_mount

# Fewer wheels than this are compiled in less time than it takes to set up a second Python for them.
_FEWEST_BYTES_TO_COMPILE_EARLY = 20 * 10**6


@contextmanager
def fill_cache(locked: PlatformLock, progress: Progress, *, offline: bool) -> Iterator[None]:
    """Download, unpack and build a lock's packages, so that an install inside the block takes seconds.

    `cache clean` stays away from them while the block runs.
    """
    entries = cache_entries(locked)
    with claim_entries(entries, progress):
        trees = unpack_and_compile(entries, progress, offline=offline)
        unbuilt = [entry for entry in entries if entry not in trees]
        if unbuilt and _can_build_in_cache(locked):
            # A build may need any conda package's headers, as it would find them in the environment.
            conda_entries = [entry for entry in entries if entry.is_conda]
            with scratch_python_in_cache(conda_entries, locked.target, progress) as python:
                ensure_built(unbuilt, python, progress, offline=offline)
        yield


def unpack_and_compile(
    entries: Sequence[CacheEntry], progress: Progress, *, offline: bool
) -> dict[CacheEntry, SealedTree]:
    """Do as `ensure_unpacked` does. If there is much to compile, do that at the same time."""
    uncompiled_bytes = sum(entry.archive_bytes for entry in entries if _is_uncompiled_wheel(entry))
    if uncompiled_bytes < _FEWEST_BYTES_TO_COMPILE_EARLY:
        return ensure_unpacked(entries, progress, offline=offline)
    with compile_in_background(entries, progress) as take_package:
        return ensure_unpacked(entries, progress, offline=offline, on_unpacked=take_package)


def _can_build_in_cache(locked: PlatformLock) -> bool:
    """Tell whether a Python would work in the cache's folder. If not, the install builds with its own."""
    try:
        check_prefix_characters(locked, packages_dir())
    except BadRequest:
        return False
    return not is_on_noexec_mount(packages_dir())


def _is_uncompiled_wheel(entry: CacheEntry) -> bool:
    return not entry.is_conda and not os.path.lexists(seal_path(entry.bytecode_folder))
