"""This module converts between platforms and the marker that limits a `pylock.toml` entry to them."""

from collections.abc import Sequence
from contextlib import suppress

from packaging.markers import Marker

from tfenv.platforms import get_platform


def marker_for(platforms: Sequence[str]) -> str:
    """Return the marker that holds on these platforms only.

    Earlier releases of tfenv compare it as text, so keep its quotes and brackets as they are.
    """
    return " or ".join(f"({get_platform(name).marker})" for name in platforms)


def platforms_of(marker: Marker, candidates: Sequence[str]) -> list[str] | None:
    """Return the candidates that a marker holds on, or None if `marker_for` did not write it."""
    with suppress(ValueError, KeyError):  # an unknown platform, or a marker that cannot be evaluated
        platforms = [name for name in candidates if marker.evaluate(get_platform(name).marker_values)]
        # Any other marker may depend on the machine that reads it.
        if platforms and marker == Marker(marker_for(platforms)):
            return platforms
    return None
