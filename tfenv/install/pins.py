"""Makes the environment's own pip and any conda obey the pins, with no activation."""

import sys
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from tfenv.files import write_atomically
from tfenv.lock.model import PlatformLock

_CONDA_STACK = ("cudatoolkit", "cudnn", "cuda-version")
_HEADING = "# Written by tfenv: the versions that this TensorFlow needs.\n"


def constraints_file(prefix: Path) -> Path:
    return prefix / ".tfenv" / "constraints.txt"


def write_pins(locked: PlatformLock, prefix: Path) -> None:
    constraints = constraints_file(prefix)
    pins = _valid(locked.pins)
    write_atomically(constraints, _HEADING + "".join(f"{pin}\n" for pin in pins))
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


def _valid(lines: tuple[str, ...]) -> list[Requirement]:
    """A constraints file may also hold options, and a lock must not smuggle one in."""
    pins = []
    for line in lines:
        try:
            pin = Requirement(line)
        except InvalidRequirement:
            continue
        pin.extras = set()  # pip refuses a constraint that has them
        if not pin.url:
            pins.append(pin)
    return pins
