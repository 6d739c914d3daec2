"""This module gives the unpacked files of packages, and fetches or builds those that the cache lacks."""

from collections.abc import Callable, Sequence
from pathlib import Path

from tfenv.cache.entries import CacheEntry
from tfenv.cache.tree import SealedTree, find_intact_tree
from tfenv.errors import TfenvError
from tfenv.progress import Progress


def ensure_unpacked(
    entries: Sequence[CacheEntry],
    progress: Progress,
    *,
    offline: bool,
    on_unpacked: Callable[[CacheEntry, SealedTree], None] = lambda _entry, _tree: None,
) -> dict[CacheEntry, SealedTree]:
    """Return each package's files, downloading and unpacking whatever is missing or has changed.

    A source package that is not built and unpacked yet is only downloaded, and is left out of the result.
    Pass it to `ensure_built` once the environment's Python exists. Any thread may call `on_unpacked`,
    as soon as a package's files are ready.
    """
    trees = _find_intact_trees(entries, progress)
    for entry, tree in trees.items():
        on_unpacked(entry, tree)
    missing = [entry for entry in entries if entry not in trees]
    if not missing:
        return trees
    from tfenv.cache.fetch import fetch  # slow to import, and a warm install does without it

    def take_files(entry: CacheEntry) -> None:
        tree = find_intact_tree(entry.unpacked_folder)
        if tree:
            trees[entry] = tree
            on_unpacked(entry, tree)

    unfetched = [entry for entry in missing if not _has_built_wheel(entry)]
    fetch(unfetched, progress, offline=offline, on_fetched=take_files)
    for entry in missing:
        if entry not in trees and not entry.is_source:
            raise TfenvError(
                f"The cached files of {entry.label} changed as soon as they were unpacked",
                hint="A virus scanner or a sync tool may be changing them. Tell it to skip the cache, "
                "or set TFENV_CACHE_DIR to another folder.",
            )
    return {entry: trees[entry] for entry in entries if entry in trees}  # in the lock's order


def ensure_built(
    entries: Sequence[CacheEntry], python: Path, progress: Progress, *, offline: bool
) -> dict[CacheEntry, SealedTree]:
    """Return the files of source packages, building a wheel of each with that Python if need be."""
    if not entries:
        return {}
    from tfenv.cache.source_builds import build_and_unpack  # slow to import, and few installs build

    return {entry: build_and_unpack(entry, python, progress, offline=offline) for entry in entries}


def _find_intact_trees(entries: Sequence[CacheEntry], progress: Progress) -> dict[CacheEntry, SealedTree]:
    trees = {}
    with progress.step("Checking the cache"):
        for entry in entries:
            tree = find_intact_tree(entry.unpacked_folder)
            if tree:
                trees[entry] = tree
    return trees


def _has_built_wheel(entry: CacheEntry) -> bool:
    return entry.is_source and find_intact_tree(entry.built_wheel_folder) is not None
