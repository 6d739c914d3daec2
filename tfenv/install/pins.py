"""Makes the environment's own pip and any conda obey the pins, with no activation."""

import sys
from pathlib import Path

from packaging.requirements import Requirement

from tfenv.lock.model import PlatformLock
from tfenv.util.files import write_atomically

_CONDA_STACK = ("cudatoolkit", "cudnn", "cuda-version")
_HEADING = "# Written by tfenv: the versions that this TensorFlow needs.\n"


def constraints_file(prefix: Path) -> Path:
    return prefix / ".tfenv" / "constraints.txt"


def write_pins(locked: PlatformLock, prefix: Path) -> None:
    constraints = constraints_file(prefix)
    pins = [Requirement(pin) for pin in locked.pins]
    write_atomically(constraints, _HEADING + "".join(f"{_without_extras(pin)}\n" for pin in pins))
    # As a URL, since pip splits this setting at spaces.
    settings = f"{_HEADING}[install]\nconstraint = {constraints.as_uri()}\n"
    write_atomically(prefix / ("pip.ini" if sys.platform == "win32" else "pip.conf"), settings)
    if locked.target.backend == "conda":
        specs = [
            f"python {locked.target.python}.*",
            *(f"{p.name} =={p.version}" for p in locked.conda_packages if p.name in _CONDA_STACK),
            *(f"{pin.name.lower()} {pin.specifier}" for pin in pins if pin.specifier and not pin.marker),
        ]
        write_atomically(prefix / "conda-meta" / "pinned", _HEADING + "".join(f"{spec}\n" for spec in specs))


def _without_extras(pin: Requirement) -> str:
    """pip refuses a constraint that has them."""
    return f"{pin.name}{pin.specifier}" + (f"; {pin.marker}" if pin.marker else "")
