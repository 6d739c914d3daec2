"""This module installs a lock into a folder."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tfenv.cache.bytecode import compile_bytecode, find_cached_bytecode
from tfenv.cache.entries import CacheEntry, cache_entries
from tfenv.cache.file_locks import claim_entries
from tfenv.cache.tree import SealedTree
from tfenv.cache.unpacked_packages import ensure_built
from tfenv.install.cache_filling import unpack_and_compile
from tfenv.install.conda_setup import set_up_conda_packages
from tfenv.install.constraints import write_constraints
from tfenv.install.containment import Containment
from tfenv.install.installed_paths import link_bytecode
from tfenv.install.layout import Layout
from tfenv.install.local_packages import check_local_folders, install_local_packages
from tfenv.install.overlaps import warn_of_overlaps
from tfenv.install.python import set_up_python
from tfenv.install.wheel_destination import WheelPlan
from tfenv.install.wheels import finish_wheels, link_modules, plan_wheels
from tfenv.lock.model import PlatformLock
from tfenv.progress import Progress, format_count


def install(
    locked: PlatformLock,
    prefix: Path,
    progress: Progress,
    *,
    offline: bool = False,
    project_dir: Path | None = None,
) -> None:
    """Install every package of a lock, with its bytecode and the lock's constraints.

    The prefix must hold nothing but `.tfenv`. Packages that the cache lacks are downloaded first.
    The lock's local folders are relative to `project_dir`.
    """
    check_local_folders(locked, project_dir)
    layout = Layout(prefix, locked.target)
    entries = cache_entries(locked)
    with claim_entries(entries, progress):
        trees = unpack_and_compile(entries, progress, offline=offline)
        with progress.step(f"Installing {format_count(len(entries), 'package')}"):
            _link_packages(entries, trees, layout, progress, offline=offline)
    set_up_conda_packages([package.name for package in locked.conda_packages], layout.conda_prefix, progress)
    install_local_packages(locked, layout, project_dir, progress, offline=offline)
    write_constraints(locked, prefix)


def _link_packages(
    entries: Sequence[CacheEntry],
    trees: dict[CacheEntry, SealedTree],
    layout: Layout,
    progress: Progress,
    *,
    offline: bool,
) -> None:
    """Make an environment of packages that are in the cache."""
    conda_entries = [entry for entry in entries if entry.is_conda]
    conda_trees = {entry: trees[entry] for entry in conda_entries}
    containment = Containment(layout)
    containment.check_conda_packages(conda_entries)

    # 1. Set Python up in the background. Meanwhile, link the bytecode and wheels that are out of its way.
    with ThreadPoolExecutor(1) as background:
        python_setup = background.submit(set_up_python, conda_trees, layout)
        wheels = plan_wheels(trees, layout)
        containment.check_wheels(wheels)
        early_wheels, late_wheels = _split_early_and_late(wheels, trees, layout)
        link_modules(early_wheels, layout)
        early_entries = conda_entries + [wheel.entry for wheel in early_wheels]
        cached_bytecode = find_cached_bytecode(trees)
        link_bytecode(early_entries, trees, cached_bytecode, layout)
        python = python_setup.result()

    # 2. Build the source packages that the cache has no wheel of.
    unbuilt = [entry for entry in entries if entry not in trees]
    built_trees = ensure_built(unbuilt, python, progress, offline=offline)
    built_wheels = plan_wheels(built_trees, layout)
    containment.check_wheels(built_wheels)
    late_wheels += built_wheels
    trees = trees | built_trees

    # 3. Compile the packages that the cache has no bytecode of.
    uncompiled = {entry: tree for entry, tree in trees.items() if entry not in cached_bytecode}
    new_bytecode = compile_bytecode(uncompiled, python, progress)
    link_bytecode(early_entries, trees, new_bytecode, layout)

    # 4. Link the remaining wheels, and then give every wheel its data files, scripts and RECORD.
    link_modules(late_wheels, layout)
    late_entries = [wheel.entry for wheel in late_wheels]
    link_bytecode(late_entries, trees, cached_bytecode | new_bytecode, layout)
    finish_wheels(early_wheels + late_wheels, layout)
    warn_of_overlaps(wheels + built_wheels, layout, progress)


def _split_early_and_late(
    wheels: Sequence[WheelPlan], trees: Mapping[CacheEntry, SealedTree], layout: Layout
) -> tuple[list[WheelPlan], list[WheelPlan]]:
    """Return the wheels that can be linked at the same time as the conda packages, and those that cannot.

    A wheel must wait if it shares a folder with a conda package. A source package always waits, so that
    it is linked in the same order whether or not it has been built before.
    """
    conda_paths = _conda_paths_in_site_packages(trees, layout)
    early, late = [], []
    for wheel in wheels:
        overlaps_conda = any(name.startswith(conda_paths) for name in wheel.module_links.values())
        if overlaps_conda or wheel.entry.is_source:
            late.append(wheel)
        else:
            early.append(wheel)
    return early, late


def _conda_paths_in_site_packages(trees: Mapping[CacheEntry, SealedTree], layout: Layout) -> tuple[str, ...]:
    """Return the files and folders that conda packages put directly into the environment's site-packages.

    Each is relative to the prefix, and a folder ends with a slash.
    """
    if layout.is_venv:
        return ()
    names = set()
    for entry, tree in trees.items():
        if not entry.is_conda:
            continue
        for file in tree.files:
            _, _, path_in_site_packages = file.partition("site-packages/")
            top_name, slash, _ = path_in_site_packages.partition("/")
            if top_name:
                names.add(top_name + slash)
    return tuple(f"{layout.site_packages}/{name}" for name in names)
