"""This module spells a hash as the RECORD file of a wheel does."""

import base64


def encode_record_digest(digest: bytes) -> str:
    """Return what follows `sha256=` in a RECORD's row."""
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")
