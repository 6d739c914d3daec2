"""This module says what an environment may be called. A name must work as a folder on every system."""

import re

from tfenv.errors import BadRequest

_NAME = re.compile(r"\w([\w.+-]{0,62}\w)?")  # thesis, tf2.10-gpu
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # NUL, com1.txt
_FORBIDDEN_CHARACTERS = re.compile(r"[^\w.+-]+")  # the ` (` of `thesis (old)`

_MAX_SUGGESTED_LENGTH = 50  # leaves room for a suffix


def is_valid_name(text: str) -> bool:
    """Tell whether an environment may have this name."""
    return _NAME.fullmatch(text) is not None and _WINDOWS_DEVICE.fullmatch(text) is None


def validate_name(name: str) -> str:
    """Return the name, or raise BadRequest if no environment may have it."""
    if not is_valid_name(name):
        raise BadRequest(
            f"{name!r} cannot be an environment's name",
            context="A name has up to 64 letters, digits and `_`, with `.`, `+` or `-` between them.",
            hint=f"Use `--name {nearest_valid_name(name)}`, or `--prefix` for a folder.",
        )
    return name


def nearest_valid_name(text: str) -> str:
    """Turn any text into a valid name: `thesis (old)` becomes `thesis-old`."""
    name = _FORBIDDEN_CHARACTERS.sub("-", text)
    name = name[:_MAX_SUGGESTED_LENGTH].strip(".+-")
    return name if is_valid_name(name) else "env"
