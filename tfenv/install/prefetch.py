"""Fills the cache for a later install with no network."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tfenv.cache.entries import Entry, entries_of
from tfenv.cache.fetch import fetch
from tfenv.cache.locking import using, writing
from tfenv.cache.source_builds import build_wheel, built_wheel
from tfenv.install.conda import link_conda
from tfenv.install.installer import cached_trees
from tfenv.install.python import base_interpreter
from tfenv.install.space import check_space
from tfenv.lock.model import PlatformLock
from tfenv.platforms import current_platform
from tfenv.progress import Progress
from tfenv.util.workers import Stop


def prefetch(locked: PlatformLock, progress: Progress) -> None:
    """Download and check every package, and build the source ones, which would need the network later."""
    check_space(locked, None)
    entries = entries_of(locked)
    with using(entries, progress):
        fetch(entries, progress, offline=False, unpacked=False)
        unbuilt = [entry for entry in entries if entry.is_source and not built_wheel(entry)]
        if not unbuilt:
            return
        with tempfile.TemporaryDirectory(prefix="tfenv-python-") as scratch:
            python = _build_python(entries, Path(scratch), progress)
            for entry in unbuilt:
                with writing(entry, progress, Stop()):
                    if not built_wheel(entry):
                        build_wheel(entry, python, progress)


def _build_python(entries: Sequence[Entry], scratch: Path, progress: Progress) -> Path:
    target = entries[0].target
    if target.platform != current_platform():
        return Path(sys.executable)  # good for pure Python; any other wheel is refused
    conda = [entry for entry in entries if entry.package.kind == "conda"]
    needed = _needed_by("python", conda)
    cached_trees(needed, progress, offline=False)
    link_conda(needed, scratch)
    return base_interpreter(needed, scratch, target)


def _needed_by(name: str, conda: Sequence[Entry]) -> list[Entry]:
    """A conda package and all that it depends on: Python without CUDA."""
    unseen = {entry.package.name: entry for entry in conda}
    needed, names = [], [name]
    while names:
        if entry := unseen.pop(names.pop(), None):
            needed.append(entry)
            names += [spec.split()[0] for spec in entry.package.depends if spec.strip()]
    # A lock that records no dependencies cannot be trimmed.
    return needed if len(needed) != 1 else list(conda)
