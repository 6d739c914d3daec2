"""Fills a prefix from a lock."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from tfenv.errors import TfenvError
from tfenv.install import tree
from tfenv.install.bytecode import compiled, link_bytecode
from tfenv.install.cache import Entry, entries_of
from tfenv.install.conda import link_conda
from tfenv.install.inventory import base_prefix
from tfenv.install.pins import write_pins
from tfenv.install.python import base_interpreter, make_venv
from tfenv.install.sharing import using
from tfenv.install.tree import Tree
from tfenv.install.wheels import Layout, install_wheel, remove_distributions
from tfenv.lock.model import PlatformLock
from tfenv.platforms import interpreter_in
from tfenv.progress import Progress


def install(locked: PlatformLock, prefix: Path, progress: Progress, *, offline: bool = False) -> None:
    """Install every package, with its bytecode and the pins. The prefix holds at most `.tfenv`."""
    entries, target = entries_of(locked), locked.target
    conda = [entry for entry in entries if entry.package.kind == "conda"]
    conda_prefix = prefix if target.backend == "conda" else base_prefix(prefix)
    with using(entries, progress):
        trees = cached_trees(entries, progress, offline=offline)
        link_conda(conda, conda_prefix)
        python = base_interpreter(conda, conda_prefix, target)
        for entry in entries:
            if entry not in trees:
                from tfenv.install.source import built_files

                trees[entry] = built_files(entry, python, progress, offline=offline)
        bytecode = compiled(trees, python, progress)
        with progress.step(f"Installing {len(entries)} packages"):
            site = Layout(prefix, python, target.python).site
            for entry in conda:
                if entry in bytecode:
                    link_bytecode(entry, bytecode[entry], conda_prefix, site)
            if target.backend == "pip":
                make_venv(python, prefix)
            _install_wheels(trees, bytecode, Layout(prefix, interpreter_in(prefix), target.python))
    write_pins(locked, prefix)


def cached_trees(entries: Sequence[Entry], progress: Progress, *, offline: bool) -> dict[Entry, Tree]:
    """Every package's files, fetched if need be, but for source packages that are still to be built."""
    trees = {entry: files for entry in entries if (files := tree.intact(entry.unpacked))}
    missing = [entry for entry in entries if entry not in trees]
    if not missing:
        return trees
    from tfenv.install.fetch import fetch  # a warm install does without the network's libraries

    for entry in missing:
        if tree.seal_of(entry.unpacked).exists():
            progress.note(f"The cached files of {entry.label} have changed, so they are unpacked again.")
    unbuilt = [entry for entry in missing if not (entry.is_source and tree.intact(entry.built))]
    fetch(unbuilt, progress, offline=offline)
    for entry in missing:
        if files := tree.intact(entry.unpacked):
            trees[entry] = files
        elif not entry.is_source:
            raise TfenvError(
                f"The cached files of {entry.label} changed as soon as they were unpacked",
                hint="Exempt the cache from any virus scanner or sync tool, or move it with TFENV_CACHE_DIR.",
            )
    return trees


def _install_wheels(trees: Mapping[Entry, Tree], bytecode: Mapping[Entry, Tree], layout: Layout) -> None:
    wheels = [entry for entry in trees if entry.package.kind != "conda"]
    remove_distributions({canonicalize_name(entry.package.name) for entry in wheels}, layout)
    # Where two ship one file, the real package wins over a stub.
    for entry in sorted(wheels, key=lambda entry: (len(trees[entry].files), entry.name)):
        install_wheel(entry, trees[entry], layout)
        if entry in bytecode:
            link_bytecode(entry, bytecode[entry], layout.prefix, layout.site)
