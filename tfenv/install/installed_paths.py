"""This module works out where bytecode and the files of conda packages go in an environment."""

from collections.abc import Iterable, Mapping

from tfenv.cache.entries import CacheEntry
from tfenv.cache.tree import SealedTree
from tfenv.cache.wheel_folders import find_wheel_folders
from tfenv.install.layout import Layout
from tfenv.install.linking import place_files

# A conda package that suits any Python keeps its modules and its programs in these folders.
_NOARCH_MODULES = "site-packages/"
_NOARCH_SCRIPTS = "python-scripts/"


def conda_file_links(tree: SealedTree, layout: Layout) -> dict[str, str]:
    """Map the name of each file of a conda package, or of its bytecode, to its name in the conda prefix."""
    return {name: _path_in_conda_prefix(name, layout) for name in tree.files}


def link_bytecode(
    entries: Iterable[CacheEntry],
    trees: Mapping[CacheEntry, SealedTree],
    bytecode: Mapping[CacheEntry, SealedTree],
    layout: Layout,
) -> None:
    """Link the bytecode of each entry that has some, beside the modules that it was compiled from."""
    for entry in entries:
        if entry not in bytecode:
            continue
        compiled = bytecode[entry]
        if entry.is_conda:
            place_files(compiled.root, layout.conda_prefix, conda_file_links(compiled, layout))
        else:
            links = _wheel_bytecode_links(entry, trees[entry], compiled, layout)
            place_files(compiled.root, layout.prefix, links)


def _path_in_conda_prefix(name: str, layout: Layout) -> str:
    if name.startswith(_NOARCH_MODULES):
        return f"{layout.site_packages}/{name.removeprefix(_NOARCH_MODULES)}"
    if name.startswith(_NOARCH_SCRIPTS):
        return f"{layout.scripts}/{name.removeprefix(_NOARCH_SCRIPTS)}"
    return name


def _wheel_bytecode_links(
    entry: CacheEntry, tree: SealedTree, compiled: SealedTree, layout: Layout
) -> dict[str, str]:
    folders = find_wheel_folders(entry, tree)
    links = {}
    for name in compiled.files:
        path = folders.path_in_site_packages(name)
        if path:
            links[name] = f"{layout.site_packages}/{path}"
    return links
