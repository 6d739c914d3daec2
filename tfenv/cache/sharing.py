"""This module decides which cached files environments may share: only large libraries and programs.

They are nearly all of an environment's size, and nobody edits them. A change to a shared file would reach
every environment, so each gets its own copy of every other file.
"""

_SMALLEST_SHARED_BYTES = 10**6
_BINARY_SIGNATURES = (
    b"\x7fELF",  # Linux
    b"MZ",  # Windows
    b"\xcf\xfa\xed\xfe",  # macOS
    b"\xca\xfe\xba\xbe",  # macOS, for several processors
    b"!<arch>\n",  # a static library
)
_SIGNATURE_BYTES = 8


def is_large_binary(path: str, size: int) -> bool:
    """Tell whether a file of this size is a library or a program that is worth sharing."""
    if size < _SMALLEST_SHARED_BYTES:
        return False
    with open(path, "rb") as file:  # noqa: PTH123 - the callers hold their many paths as text
        return file.read(_SIGNATURE_BYTES).startswith(_BINARY_SIGNATURES)
