"""This module builds source archives and git commits into wheels, which the cache then keeps."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tfenv.cache.entries import CacheEntry
from tfenv.cache.fetch import not_in_cache_error, unpack_into_cache, unpack_package
from tfenv.cache.file_locks import exclusive_entry_access
from tfenv.cache.tree import SealedTree, clear_folder, find_intact_tree, seal_folder
from tfenv.errors import TfenvError
from tfenv.lock.tool_errors import explain_build_failure
from tfenv.network.settings import NetworkSettings, load_network_settings
from tfenv.network.uv import run_uv
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.util.files import delete_tree
from tfenv.util.process import run_child
from tfenv.util.workers import StopSignal

# Matches uv's "Packages were unavailable because the network was disabled".
_UV_NEEDED_THE_NETWORK = re.compile("network (was|is) disabled|offline", re.IGNORECASE)
_SHOWN_COMMIT_DIGITS = 12


def find_built_wheel(entry: CacheEntry) -> Path | None:
    """Return the wheel that was built from a source package, if the cache has it."""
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
    settings = load_network_settings()
    is_git = entry.package.kind == "git"
    if offline and is_git:
        raise not_in_cache_error([entry])
    scratch = Path(tempfile.mkdtemp(prefix="tfenv-build-"))
    try:
        with progress.step(f"Building {entry.label}"):
            root = _check_out_commit(entry, scratch, settings) if is_git else _unpack_source(entry, scratch)
            project = root / entry.package.subdirectory
            wheel = _run_uv_build(entry, project, python, scratch=scratch, settings=settings, offline=offline)
        _check_wheel_suits_target(entry, wheel)
        return _store_wheel(entry, wheel)
    finally:
        delete_tree(scratch)


def _run_uv_build(
    entry: CacheEntry, project: Path, python: Path, *, scratch: Path, settings: NetworkSettings, offline: bool
) -> Path:
    """Build a project's wheel in the scratch folder, and return it."""
    output_folder = scratch / "out"
    command: list[str | Path] = ["build", "--wheel", "--no-sources", "--python", python]
    if offline:
        command.append("--offline")
    command += ["--out-dir", output_folder, project]
    result = run_uv(command, settings=settings, cwd=scratch)
    wheels = list(output_folder.glob("*.whl"))
    if wheels and result.returncode == 0:
        return wheels[0]
    if offline and _UV_NEEDED_THE_NETWORK.search(result.stderr):
        raise not_in_cache_error([entry], problem="has no built wheel of")
    raise explain_build_failure(entry.label, settings.redact(result.stdout + result.stderr))


def _check_wheel_suits_target(entry: CacheEntry, wheel: Path) -> None:
    platform = entry.target.platform
    is_pure_python = wheel.name.endswith("-none-any.whl")
    if platform != current_platform() and not is_pure_python:
        raise TfenvError(
            f"{entry.label} has compiled parts, which must be built on {platform}",
            hint=f"Run `tfenv cache fetch` on a {platform} machine that has a network.",
        )


def _store_wheel(entry: CacheEntry, wheel: Path) -> Path:
    cached_wheel = entry.built_wheel_folder / wheel.name
    clear_folder(entry.built_wheel_folder)
    shutil.copyfile(wheel, cached_wheel)
    seal_folder(entry.built_wheel_folder)
    return cached_wheel


def _unpack_source(entry: CacheEntry, scratch: Path) -> Path:
    """Unpack a source archive, and return its root. That is usually its one folder, `NAME-VERSION`."""
    folder = scratch / "source"
    folder.mkdir()
    unpack_package(entry, entry.archive, folder, StopSignal())
    children = list(folder.iterdir())
    if len(children) == 1 and children[0].is_dir():
        return children[0]
    return folder


def _check_out_commit(entry: CacheEntry, scratch: Path, settings: NetworkSettings) -> Path:
    """Clone a git package at its locked commit, with its submodules, and return the clone."""
    if not shutil.which("git"):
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
    result = run_child(["git", *arguments], env={**os.environ, "GIT_TERMINAL_PROMPT": "0"})
    if result.returncode:
        raise TfenvError(
            f"Cannot download commit {entry.package.commit[:_SHOWN_COMMIT_DIGITS]} of {entry.package.name}",
            context=settings.redact(result.stderr),
            hint="Check that `git clone` works for this repository, and that it still has the commit.",
        )
