"""This module does the jobs of `tfenv cache show` and `tfenv cache clean`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tfenv import store
from tfenv.cache.clean import remove_packages, remove_solver_files
from tfenv.cache.contents import (
    CachedPackage,
    DiskUsage,
    list_cached_packages,
    matches_pattern,
    measure_paths,
    measure_solver_files,
)
from tfenv.cache.entries import cache_entries
from tfenv.cache.scratch import list_leftovers
from tfenv.errors import BadRequest
from tfenv.lock.storage import for_platform, read_lock
from tfenv.progress import Progress, format_count

_MEASURING = "Measuring the cache"


@dataclass(frozen=True)
class CacheContents:
    """These are some of the cache's packages, and the disk space that they take."""

    packages: list[CachedPackage]
    usage: DiskUsage  # this includes the leftovers, and for the whole cache the solvers' own files
    leftover_bytes: int  # what killed runs and interrupted cleans have left

    @property
    def used_bytes(self) -> int:
        """The size of the packages that environments have."""
        return sum(package.usage.size for package in self.packages if package.is_used)


def list_cache(patterns: Sequence[str], progress: Progress | None = None) -> CacheContents:
    """Return the packages that match a pattern such as `nvidia-*`, or all of them, largest first."""
    progress = progress or Progress()
    with progress.step(_MEASURING):
        packages = list_cached_packages(patterns, _collect_locked_entries())
        packages.sort(key=lambda package: package.usage.size, reverse=True)
        leftovers = [] if patterns else list_leftovers(progress)
        return _measure(packages, leftovers, with_solver_files=not patterns)


def clean_cache(
    patterns: Sequence[str], progress: Progress, *, only_unused: bool, dry_run: bool
) -> CacheContents:
    """Delete the packages that match a pattern, or the whole cache, and return what was deleted.

    Every clean also deletes the leftovers of earlier runs.
    """
    is_whole_cache = not patterns and not only_unused
    with progress.step(_MEASURING):
        matching = list_cached_packages(patterns, _collect_locked_entries())
        packages = [package for package in matching if not (only_unused and package.is_used)]
        contents = _measure(packages, list_leftovers(progress), with_solver_files=is_whole_cache)
    for pattern in patterns:
        if not any(matches_pattern(package.name, package.version, pattern) for package in matching):
            progress.note(f"The cache has no {pattern}.")
    if dry_run:
        return contents
    with progress.step(f"Deleting {format_count(len(packages), 'package')} from the cache"):
        if is_whole_cache:
            # This waits for any run that is solving, which will then claim the packages that it needs.
            remove_solver_files(progress)
        undeleted = measure_paths(remove_packages(packages, progress))
    usage = contents.usage
    deleted = DiskUsage(max(usage.size - undeleted.size, 0), max(usage.linked - undeleted.linked, 0))
    return replace(contents, usage=deleted)


def measure_unused_bytes(progress: Progress) -> int:
    """Return what `cache clean --unused` would free. No package of a known environment is measured."""
    try:
        return clean_cache((), progress, only_unused=True, dry_run=True).usage.freeable
    except OSError:
        return 0  # a cache that cannot be read cannot be cleaned either


def _collect_locked_entries() -> set[str]:
    """Return the names of the entries that the known environments were installed from."""
    names: set[str] = set()
    for environment in store.list_environments():
        with suppress(BadRequest):  # without its lock, only its hard links show what it uses
            locked = for_platform(read_lock(environment.lockfile), environment.target.platform)
            names.update(entry.name for entry in cache_entries(locked.with_groups(environment.record.groups)))
    return names


def _measure(
    packages: list[CachedPackage], leftovers: list[Path], *, with_solver_files: bool
) -> CacheContents:
    leftover_usage = measure_paths(leftovers)
    usage = sum((package.usage for package in packages), start=leftover_usage)
    if with_solver_files:
        usage += measure_solver_files()
    return CacheContents(packages, usage, leftover_usage.size)
