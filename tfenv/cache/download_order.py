"""This module orders a lock's downloads so that little work is left when the last byte arrives."""

from collections.abc import Sequence
from typing import NamedTuple

from tfenv.cache.entries import CacheEntry

_LARGE_ARCHIVE_BYTES = 50 * 10**6
_LARGE_ARCHIVES_AT_START = 3
# Where a server limits each connection, waiting costs time. So only wheels up to this size wait.
_LARGEST_WAITING_BYTES = 20 * 10**6


class DownloadOrder(NamedTuple):
    """When each download starts."""

    first: list[CacheEntry]  # these start in order, as connections become free
    last: list[CacheEntry]  # these start once the large archives have arrived


def is_large(entry: CacheEntry) -> bool:
    """Tell whether an archive takes long to download and to unpack, as TensorFlow's and CUDA's do."""
    return entry.archive_bytes > _LARGE_ARCHIVE_BYTES


def order_downloads(entries: Sequence[CacheEntry]) -> DownloadOrder:
    """Order the downloads.

    1. The largest start at once, since they take longest.
    2. Python and the pure Python wheels go beside them, so that their modules can be compiled early.
    3. The other large ones, which are CUDA's, follow.
    4. The small wheels of compiled code come last. They need little work, and keep the link busy while
       tfenv finishes the large archives and compiles TensorFlow.
    """
    by_size = sorted(entries, key=lambda entry: entry.archive_bytes, reverse=True)
    large = [entry for entry in by_size if is_large(entry)]
    small = by_size[len(large) :]
    last = [entry for entry in small if _is_small_compiled_wheel(entry)]
    early = [entry for entry in small if not _is_small_compiled_wheel(entry)]
    early.sort(key=lambda entry: not entry.is_conda)
    return DownloadOrder(large[:_LARGE_ARCHIVES_AT_START] + early + large[_LARGE_ARCHIVES_AT_START:], last)


def _is_small_compiled_wheel(entry: CacheEntry) -> bool:
    is_compiled = entry.package.kind == "wheel" and not entry.package.filename.endswith("-any.whl")
    return is_compiled and 0 < entry.archive_bytes <= _LARGEST_WAITING_BYTES
