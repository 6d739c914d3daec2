"""This module lets several runs of tfenv share one cache.

Only one run writes to an entry at a time, and `cache clean` never deletes an entry that a run is using.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager

from tfenv.cache.entries import CacheEntry, packages_dir
from tfenv.progress import Progress
from tfenv.util.claims import Claims, hold_file_lock
from tfenv.util.workers import StopSignal


def exclusive_entry_access(
    entry: CacheEntry, progress: Progress, stop: StopSignal
) -> AbstractContextManager[None]:
    """Take the file lock that a run must hold to write to this entry."""
    waiting_note = f"Waiting for another tfenv, which is downloading or unpacking {entry.label}."
    return hold_file_lock(entry.folder / "entry.lock", waiting_note, progress, stop)


def package_claims() -> Claims:
    """Return the claims on the entries and on the scratch folders beside them, which go by folder name."""
    return Claims(packages_dir())


def claim_entries(entries: Iterable[CacheEntry], progress: Progress) -> AbstractContextManager[None]:
    """Keep `cache clean` away from these entries."""
    return package_claims().claim_if_writable([entry.name for entry in entries], progress)
