"""What the user asked for, still as text. The plan stage checks it."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

Device = Literal["gpu", "cpu"]
Backend = Literal["conda", "pip"]


@dataclass(frozen=True)
class Request:
    tensorflow: str | None = None  # "2.8", "2.8.0", "latest" or a range; None is the newest that runs
    python: str | None = None  # "3.10" or a range
    device: Device | Literal["auto"] = "auto"
    backend: Backend | None = None
    platforms: tuple[str, ...] = ()  # none means the host's
    gpus: tuple[str, ...] = ()  # names or compute capabilities, in place of the host's cards
    driver: str | None = None
    glibc: str | None = None  # the oldest that the environment must run on
    packages: tuple[str, ...] = ()  # requirement lines
    as_of: date | None = None  # resolve everything as on this day
    allow_unsupported: bool = False  # turn a refusal about the hardware into a warning
