"""This module sets up an environment's interpreter: a conda prefix, or a virtual environment on one."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from packaging.version import Version

from tfenv.cache.entries import CacheEntry
from tfenv.cache.tree import SealedTree
from tfenv.errors import TfenvError
from tfenv.install.conda import link_conda_packages
from tfenv.install.installed_paths import conda_file_links
from tfenv.install.layout import Layout
from tfenv.platforms import interpreter_in
from tfenv.util.process import run_child

_SHOWN_OUTPUT_CHARACTERS = 2000


def set_up_python(conda_trees: Mapping[CacheEntry, SealedTree], layout: Layout) -> Path:
    """Link the conda packages, create the virtual environment if there is one, and return the base Python."""
    conda_entries = list(conda_trees)
    own_files = {str(tree.root): conda_file_links(tree, layout) for tree in conda_trees.values()}
    link_conda_packages(conda_entries, layout.conda_prefix, own_files)
    python = find_base_python(conda_entries, layout.conda_prefix, layout.target.python)
    if layout.is_venv:
        _create_venv(python, layout.prefix)
    return python


def find_base_python(conda_entries: Sequence[CacheEntry], conda_prefix: Path, version: Version) -> Path:
    """Return the lock's own Python if it has one, and otherwise one that is installed on this machine."""
    if any(entry.package.name == "python" for entry in conda_entries):
        return interpreter_in(conda_prefix)
    if sys.version_info[:2] == (version.major, version.minor):
        return Path(sys.executable)  # if this is a virtual environment, venv finds its base
    from tfenv.network.uv import run_uv  # slow to import, and most locks bring their own Python

    search = ["python", "find", "--system", "--no-project", "--no-python-downloads", f"cpython@{version}"]
    result = run_uv(search)
    if result.returncode == 0:
        return Path(result.stdout.strip())
    raise TfenvError(
        f"This lock does not include Python, and Python {version} is not installed",
        hint=f"Install Python {version} and put it on PATH, "
        "or run `tfenv lock` on a machine that can reach conda-forge. Then the lock includes it.",
    )


def _create_venv(base_python: Path, prefix: Path) -> None:
    result = run_child([base_python, "-I", "-B", "-m", "venv", "--without-pip", prefix])
    if result.returncode:
        raise TfenvError(
            f"Cannot make a virtual environment in {prefix}",
            context=(result.stdout + result.stderr)[-_SHOWN_OUTPUT_CHARACTERS:],
            hint="Check that you can write to the folder, and that its disk lets programs run.",
        )
