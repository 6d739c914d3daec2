"""This module makes an environment's own pip, and any conda, obey the lock's pins with no activation."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from packaging.requirements import Requirement

from tfenv.lock.model import PlatformLock
from tfenv.util.files import write_atomically

_CONDA_CUDA_PACKAGES = ("cudatoolkit", "cudnn", "cuda-version")
_HEADING = "# Written by tfenv: the versions that this TensorFlow needs."


def write_pins(locked: PlatformLock, prefix: Path) -> None:
    """Write the files that keep a later `pip install` or `conda install` from breaking TensorFlow."""
    pins = [Requirement(pin) for pin in locked.pins]
    _write_pip_constraints(pins, prefix)
    if locked.target.backend == "conda":
        _write_conda_pins(locked, pins, prefix)


def _write_pip_constraints(pins: Sequence[Requirement], prefix: Path) -> None:
    constraints_file = prefix / ".tfenv" / "constraints.txt"
    _write_lines(constraints_file, [_as_constraint(pin) for pin in pins])
    settings_name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    # The file is named by its URL, since pip splits this setting at spaces.
    _write_lines(prefix / settings_name, ["[install]", f"constraint = {constraints_file.as_uri()}"])


def _write_conda_pins(locked: PlatformLock, pins: Sequence[Requirement], prefix: Path) -> None:
    specs = [f"python {locked.target.python}.*"]
    for package in locked.conda_packages:
        if package.name in _CONDA_CUDA_PACKAGES:
            specs.append(f"{package.name} =={package.version}")
    for pin in pins:
        if pin.specifier and not pin.marker:  # conda has no markers
            specs.append(f"{pin.name.lower()} {pin.specifier}")
    _write_lines(prefix / "conda-meta" / "pinned", specs)


def _as_constraint(pin: Requirement) -> str:
    """Return a pin without its extras, which pip refuses in a constraint."""
    if pin.marker:
        return f"{pin.name}{pin.specifier}; {pin.marker}"
    return f"{pin.name}{pin.specifier}"


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    write_atomically(path, "\n".join([_HEADING, *lines]) + "\n")
