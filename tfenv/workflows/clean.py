"""This module does the jobs of `tfenv cache show` and `tfenv cache clean`."""

from collections.abc import Sequence
from dataclasses import dataclass

from tfenv.cache.clean import remove_packages, remove_solver_files
from tfenv.cache.contents import (
    CachedPackage,
    DiskUsage,
    list_cached_packages,
    matches_pattern,
    measure_solver_files,
)
from tfenv.progress import Progress, format_count

_MEASURING = "Measuring the cache"


@dataclass(frozen=True)
class CacheContents:
    """These are some of the cache's packages, and the disk space that they take."""

    packages: list[CachedPackage]
    usage: DiskUsage  # for the whole cache, this includes the solvers' own files


def list_cache(patterns: Sequence[str], progress: Progress | None = None) -> CacheContents:
    """Return the packages that match a pattern such as `nvidia-*`, or all of them, largest first."""
    with (progress or Progress()).step(_MEASURING):
        packages = list_cached_packages(patterns)
        packages.sort(key=lambda package: package.usage.size, reverse=True)
        return _measure(packages, with_solver_files=not patterns)


def clean_cache(
    patterns: Sequence[str], progress: Progress, *, only_unused: bool, dry_run: bool
) -> CacheContents:
    """Delete the packages that match a pattern, or the whole cache, and return what was deleted."""
    with progress.step(_MEASURING):
        packages = list_cached_packages(patterns)
    for pattern in patterns:
        if not any(matches_pattern(package.name, package.version, pattern) for package in packages):
            progress.note(f"The cache has no {pattern}.")
    if only_unused:
        packages = [package for package in packages if not package.usage.shared]

    is_whole_cache = not patterns and not only_unused
    with progress.step(_MEASURING):
        contents = _measure(packages, with_solver_files=is_whole_cache)
    if dry_run:
        return contents
    with progress.step(f"Deleting {format_count(len(packages), 'package')} from the cache"):
        remove_packages(packages, progress)
        if is_whole_cache:
            remove_solver_files()
    return contents


def _measure(packages: list[CachedPackage], *, with_solver_files: bool) -> CacheContents:
    usage = measure_solver_files() if with_solver_files else DiskUsage()
    for package in packages:
        usage += package.usage
    return CacheContents(packages, usage)
