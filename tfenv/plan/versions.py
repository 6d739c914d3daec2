"""Moved to tfenv.matrix.versions."""

from tfenv.matrix.versions import bounds, overlap

__all__ = ["bounds", "overlap"]
