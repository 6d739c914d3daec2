"""This module makes an environment's own pip, and any conda, obey the lock's constraints."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from packaging.requirements import Requirement

from tfenv.lock.model import PlatformLock
from tfenv.store.activation import constraints_file_in
from tfenv.target import SMALL_DISTRIBUTION
from tfenv.util.files import write_atomically

_CONDA_CUDA_PACKAGES = ("cudatoolkit", "cudnn", "cuda-version")
_HEADING = "# Written by tfenv: the versions that this TensorFlow needs."


def write_constraints(platform_lock: PlatformLock, prefix: Path) -> None:
    """Write the files that keep a later `pip install` or `conda install` from breaking TensorFlow."""
    constraints = [Requirement(constraint) for constraint in platform_lock.constraints]
    # pip knows the small wheel as `tensorflow`, so it would install it again under its own name.
    refused = [Requirement(f"{SMALL_DISTRIBUTION}<0")] if platform_lock.small_wheel else []
    _write_pip_constraints([*constraints, *refused], prefix)
    if platform_lock.target.backend == "conda":
        _write_conda_pins(platform_lock, constraints, prefix)


def _write_pip_constraints(constraints: Sequence[Requirement], prefix: Path) -> None:
    constraints_file = constraints_file_in(prefix)
    _write_lines(constraints_file, [_without_extras(constraint) for constraint in constraints])
    settings_name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    # The file is named by its URL, since pip splits this setting at spaces.
    _write_lines(prefix / settings_name, ["[install]", f"constraint = {constraints_file.as_uri()}"])


def _write_conda_pins(platform_lock: PlatformLock, constraints: Sequence[Requirement], prefix: Path) -> None:
    specs = [f"python {platform_lock.target.python}.*"]
    for package in platform_lock.conda_packages:
        if package.name in _CONDA_CUDA_PACKAGES:
            specs.append(f"{package.name} =={package.version}")
    for constraint in constraints:
        if constraint.specifier and not constraint.marker:  # conda has no markers
            specs.append(f"{constraint.name.lower()} {constraint.specifier}")
    _write_lines(prefix / "conda-meta" / "pinned", specs)


def _without_extras(constraint: Requirement) -> str:
    """Return a requirement without its extras, which pip refuses in a constraint."""
    if constraint.marker:
        return f"{constraint.name}{constraint.specifier}; {constraint.marker}"
    return f"{constraint.name}{constraint.specifier}"


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    write_atomically(path, "\n".join([_HEADING, *lines]) + "\n")
