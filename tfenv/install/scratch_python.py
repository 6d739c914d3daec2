"""This module sets up a lock's Python outside any environment, to build and compile packages with."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tfenv.cache.entries import CacheEntry, packages_dir
from tfenv.cache.scratch import scratch_folder
from tfenv.install.conda import link_conda_packages
from tfenv.install.containment import Containment
from tfenv.install.layout import Layout
from tfenv.install.python import find_base_python
from tfenv.progress import Progress
from tfenv.target import Target


def set_up_scratch_python(conda_entries: Sequence[CacheEntry], folder: Path, target: Target) -> Path:
    """Link unpacked conda packages into an empty folder, and return the Python that they give."""
    Containment(Layout(folder, target)).check_conda_packages(conda_entries)
    link_conda_packages(conda_entries, folder)
    return find_base_python(conda_entries, folder, target.python)


@contextmanager
def scratch_python_in_cache(
    conda_entries: Sequence[CacheEntry], target: Target, progress: Progress
) -> Iterator[Path]:
    """Yield a Python that lies in the cache, where its files can be links, and delete it at the end."""
    with scratch_folder(progress) as folder:
        plain_path = packages_dir() / folder.name  # Python does not start from Windows' long form of a path
        yield set_up_scratch_python(conda_entries, plain_path, target)


def python_and_its_dependencies(entries: Sequence[CacheEntry]) -> list[CacheEntry]:
    """Return the conda packages that Python needs. That leaves out CUDA, which is slow to unpack."""
    conda_entries = [entry for entry in entries if entry.is_conda]
    unvisited = {entry.package.name: entry for entry in conda_entries}
    names_to_visit = ["python"]
    needed = []
    while names_to_visit:
        entry = unvisited.pop(names_to_visit.pop(), None)
        if entry is not None:
            needed.append(entry)
            # A dependency is a name and then any versions, as in `openssl >=3.1`.
            names_to_visit += [spec.split()[0] for spec in entry.package.depends if spec.strip()]
    if len(needed) == 1:  # the lock records no dependencies, so nothing can be left out
        return conda_entries
    return needed
