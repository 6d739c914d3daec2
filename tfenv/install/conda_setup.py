"""This module runs the few commands of `recipes/conda-setup.toml`, which finish a conda package's install."""

import os
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from tfenv.matrix.data_files import read_shipped
from tfenv.progress import Progress
from tfenv.util.process import quote_command, run_child

_RECIPE = "recipes/conda-setup.toml"


def set_up_conda_packages(package_names: Collection[str], conda_prefix: Path, progress: Progress) -> None:
    """Run each command that these packages need. A failure is a warning, since TensorFlow still works."""
    for row in read_shipped(_RECIPE)["setup"]:
        if row["package"] not in package_names or _find_made_files(row, conda_prefix):
            continue
        program = _native_root(conda_prefix) / row["program"]
        command = [program, *row["arguments"]]
        # On Windows a program finds its DLLs through PATH.
        search_path = os.pathsep.join([str(program.parent), str(conda_prefix), os.environ.get("PATH", "")])
        try:
            result = run_child(command, env={**os.environ, "PATH": search_path})
        except OSError as error:
            progress.detail(str(error))
        else:
            if result.returncode == 0:
                continue
            progress.detail(result.stderr)
        progress.warn(f"{row['package']} may not work, because `{quote_command(command)}` failed.")


def find_setup_files(conda_prefix: Path) -> list[Path]:
    """Return the files that the commands have made. No package's record lists them."""
    files = []
    for row in read_shipped(_RECIPE)["setup"]:
        files += _find_made_files(row, conda_prefix)
    return files


def _find_made_files(row: Mapping[str, Any], conda_prefix: Path) -> list[Path]:
    pattern = row["makes_on_windows"] if sys.platform == "win32" else row["makes"]
    return list(_native_root(conda_prefix).glob(pattern))


def _native_root(conda_prefix: Path) -> Path:
    return conda_prefix / "Library" if sys.platform == "win32" else conda_prefix
