"""The interpreter of an environment: a conda prefix, or a virtual environment on a base Python."""

import sys
from collections.abc import Sequence
from pathlib import Path

from tfenv.cache.entries import Entry
from tfenv.errors import TfenvError
from tfenv.platforms import interpreter_in
from tfenv.target import Target
from tfenv.util.process import run_child


def base_interpreter(conda_entries: Sequence[Entry], conda_prefix: Path, target: Target) -> Path:
    """The lock's own Python if it has one, else one that is installed on this machine."""
    if any(entry.package.name == "python" for entry in conda_entries):
        return interpreter_in(conda_prefix)
    if sys.version_info[:2] == target.python.release[:2]:
        return Path(sys.executable)  # venv looks through a virtual environment to its base
    from tfenv.network.uv import run_uv

    wanted = f"cpython@{target.python}"
    found = run_uv(["python", "find", "--system", "--no-project", "--no-python-downloads", wanted])
    if found.returncode == 0:
        return Path(found.stdout.strip())
    raise TfenvError(
        f"This lock brings no Python of its own, and Python {target.python} is not installed",
        hint=f"Install Python {target.python} and put it on PATH, "
        "or run `tfenv lock` where conda-forge can be reached, so that the lock includes it.",
    )


def make_venv(base: Path, prefix: Path) -> None:
    finished = run_child([base, "-I", "-B", "-m", "venv", "--without-pip", prefix])
    if finished.returncode:
        raise TfenvError(
            f"Cannot make a virtual environment in {prefix}",
            context=(finished.stdout + finished.stderr)[-2000:],
            hint="Check that the folder is writable and that programs may run from its disk.",
        )
