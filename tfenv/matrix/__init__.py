"""The facts in `matrices/` and the choices in `recipes/`, as checked values."""

from tfenv.matrix.loading import load_matrix
from tfenv.matrix.model import Matrix

__all__ = ["Matrix", "load_matrix"]
