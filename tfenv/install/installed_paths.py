"""This module works out where bytecode and the files of conda packages go in an environment."""

from collections.abc import Iterable, Mapping

from tfenv.cache.entries import CacheEntry
from tfenv.cache.tree import SealedTree
from tfenv.cache.wheel_folders import find_wheel_folders
from tfenv.install.layout import Layout
from tfenv.install.linking import place_files


def conda_file_links(tree: SealedTree, layout: Layout) -> dict[str, str]:
    """Map the name of each file of a conda package, or of its bytecode, to its name in the conda prefix."""
    return {name: path_in_conda_prefix(name, layout) for name in tree.files}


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


def path_in_conda_prefix(name: str, layout: Layout) -> str:
    """Return where a conda file goes. A package that suits any Python has two folders that are moved."""
    top_folder, slash, rest = name.partition("/")
    if top_folder == "site-packages":
        return layout.site_packages + slash + rest
    if top_folder == "python-scripts":
        return layout.scripts + slash + rest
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
