"""This module shows the resolver the packages that do not come from an index: local folders and conda's.

uv is given an empty folder for each, and its metadata in the settings. uv then checks every requirement on
that name against it, builds nothing, and never asks an index for the name.
"""

from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version


@dataclass(frozen=True)
class StandIn:
    """A package as the resolver sees it. The lock gets no wheel for it."""

    name: str  # normalised
    version: Version
    requires: tuple[str, ...] = ()  # as in a wheel, where the lines of an extra have a marker
    provided_extras: tuple[str, ...] = ()
    chosen_extras: tuple[str, ...] = ()


def create_stand_in(stand_in: StandIn, parent: Path) -> str:
    """Make the stand-in's empty folder, and return the requirement that asks for it."""
    folder = parent / "stand-ins" / stand_in.name
    folder.mkdir(parents=True)
    return f"{stand_in.name}[{','.join(stand_in.chosen_extras)}] @ {folder.as_uri()}"
