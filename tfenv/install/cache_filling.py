"""This module does the slow part of an install, which needs only the cache and not the environment."""

from collections.abc import Iterator
from contextlib import contextmanager

from tfenv.cache.entries import cache_entries
from tfenv.cache.file_locks import claim_entries
from tfenv.cache.unpacked_packages import ensure_unpacked
from tfenv.lock.model import PlatformLock
from tfenv.progress import Progress


@contextmanager
def fill_cache(locked: PlatformLock, progress: Progress, *, offline: bool) -> Iterator[None]:
    """Bring a lock's packages into the cache, and keep `cache clean` away from them while the block runs."""
    entries = cache_entries(locked)
    with claim_entries(entries, progress):
        ensure_unpacked(entries, progress, offline=offline)
        yield
