"""This module builds source archives and git commits into wheels, which the cache then keeps."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timezone
from pathlib import Path

from tfenv.cache.entries import CacheEntry
from tfenv.cache.fetch import not_in_cache_error, unpack_into_cache, unpack_package
from tfenv.cache.file_locks import exclusive_entry_access
from tfenv.cache.restoring import record_contents, restore_tree
from tfenv.cache.tree import SealedTree, clear_folder, find_intact_tree, seal_folder
from tfenv.errors import TfenvError
from tfenv.lock.building.metadata import copy_repaired_wheel
from tfenv.lock.building.source_project import BuildError, BuildResult, SourceProject, find_project_root
from tfenv.lock.model import DIRECT
from tfenv.lock.tool_errors import explain_build_failure, explain_network_failure
from tfenv.network.index_pages import find_source_archive
from tfenv.network.settings import NetworkSettings, load_network_settings, proxy_variables
from tfenv.network.urls import origin_of
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.util.files import delete_tree
from tfenv.util.git import has_git, run_git
from tfenv.util.workers import StopSignal

_SHOWN_COMMIT_DIGITS = 12


def find_built_wheel(entry: CacheEntry) -> Path | None:
    """Return the wheel that was built from a source package, if the cache has it."""
    tree = find_intact_tree(entry.built_wheel_folder)
    if tree is None and restore_tree(entry.built_wheel_folder):
        tree = find_intact_tree(entry.built_wheel_folder)
    if tree is None or not tree.files:
        return None
    return tree.root / tree.files[0]


def build_and_unpack(entry: CacheEntry, python: Path, progress: Progress, *, offline: bool) -> SealedTree:
    """Return the unpacked wheel of a source package. Its archive or its wheel must be in the cache."""
    stop = StopSignal()
    with exclusive_entry_access(entry, progress, stop):
        tree = find_intact_tree(entry.unpacked_folder)  # another run may have just made it
        if tree:
            return tree
        wheel = find_built_wheel(entry) or build_wheel(entry, python, progress, offline=offline)
        return unpack_into_cache(entry, wheel, stop)


def build_wheel(entry: CacheEntry, python: Path, progress: Progress, *, offline: bool = False) -> Path:
    """Build a source package, and return its wheel in the cache. The caller must hold the entry's lock."""
    # No lock says where the build tools come from, so any index may hold a private one.
    settings = replace(load_network_settings(progress), optional_indexes=())
    is_git = entry.package.kind == "git"
    if offline and is_git:
        raise not_in_cache_error([entry])
    scratch = Path(tempfile.mkdtemp(prefix="tfenv-build-"))
    try:
        with progress.step(f"Building {entry.label}"):
            root = _check_out_commit(entry, scratch, settings) if is_git else _unpack_source(entry, scratch)
            project = SourceProject(
                root=root,
                subdirectory=entry.package.subdirectory,
                published=None if offline else _find_publication_day(entry, root, settings),
                python=python,
                python_version=entry.target.python,
                numpy=entry.numpy,
                settings=settings,
                offline=offline,
            )
            built = _run_build(entry, project, scratch)
        return _store_wheel(entry, built)
    finally:
        delete_tree(scratch)


def _find_publication_day(entry: CacheEntry, root: Path, settings: NetworkSettings) -> date | None:
    """Return the day of a package's commit or of its upload, if that can be found."""
    package = entry.package
    if package.kind == "git":
        seconds = run_git(["log", "-1", "--no-show-signature", "--format=%ct"], cwd=root).stdout.strip()
        return datetime.fromtimestamp(int(seconds), timezone.utc).date() if seconds.isdigit() else None
    if package.index == DIRECT:
        return None
    own_origins = [origin_of(index) for index in (settings.index, *settings.extra_indexes) if index]
    if package.index and origin_of(package.index) not in own_origins:
        return None  # the package may be private, so its name must not reach another index
    archive = find_source_archive(package.name, package.version, settings)
    return archive.uploaded if archive else None


def _run_build(entry: CacheEntry, project: SourceProject, scratch: Path) -> BuildResult:
    try:
        return project.build_wheel(scratch)
    except BuildError as failure:
        if project.offline and failure.lacks_tools:
            raise not_in_cache_error([entry], problem="has no built wheel of") from None
        if failure.needs_network:
            raise explain_network_failure("the package index", failure.output) from None
        raise explain_build_failure(entry.label, failure.output) from None


def _store_wheel(entry: CacheEntry, built: BuildResult) -> Path:
    """Put a wheel into the cache, unless it was compiled for another platform than the target's."""
    platform = entry.target.platform
    is_compiled = not built.path.name.endswith("-none-any.whl")
    if is_compiled and platform != current_platform():
        raise TfenvError(
            f"{entry.label} has compiled parts, which must be built on {platform}",
            hint=f"Run `tfenv cache fetch` on a {platform} machine that has a network.",
        )
    if is_compiled and built.used_numpy:
        entry.numpy_marker.touch()  # from now on, each series of NumPy has a wheel of its own
    cached_wheel = entry.built_wheel_folder / built.path.name
    clear_folder(entry.built_wheel_folder)
    copy_repaired_wheel(built.path, cached_wheel)
    record_contents(seal_folder(entry.built_wheel_folder), checksums={})
    return cached_wheel


def _unpack_source(entry: CacheEntry, scratch: Path) -> Path:
    """Unpack a source archive, and return its root."""
    folder = scratch / "source"
    folder.mkdir()
    unpack_package(entry, entry.archive, folder, StopSignal())
    return find_project_root(folder)


def _check_out_commit(entry: CacheEntry, scratch: Path, settings: NetworkSettings) -> Path:
    """Clone a git package at its locked commit, with its submodules, and return the clone."""
    if not has_git():
        raise TfenvError(
            f"Cannot download {entry.label}: it needs git", hint="Install git, and put it on PATH."
        )
    commit = entry.package.commit
    clone = scratch / "clone"
    # The clone has its history and tags, from which many packages work out their version.
    _run_git(["clone", "--quiet", "--no-checkout", "--", entry.package.url, clone], entry, settings)
    checkout: list[str | Path] = ["-C", clone, "checkout", "--quiet", "--detach", f"{commit}^0"]
    try:
        _run_git(checkout, entry, settings)
    except TfenvError:
        # A clone lacks a commit that is on no branch, such as that of a pull request.
        _run_git(["-C", clone, "fetch", "--quiet", "origin", commit], entry, settings)
        _run_git(checkout, entry, settings)
    _run_git(["-C", clone, "submodule", "update", "--quiet", "--init", "--recursive"], entry, settings)
    return clone


def _run_git(arguments: Sequence[str | Path], entry: CacheEntry, settings: NetworkSettings) -> None:
    result = run_git(arguments, variables=proxy_variables(settings.proxies))
    if result.returncode:
        raise TfenvError(
            f"Cannot download commit {entry.package.commit[:_SHOWN_COMMIT_DIGITS]} of {entry.package.name}",
            context=settings.redact(result.stderr),
            hint="Check that `git clone` works for this repository, and that it still has the commit.",
        )
