"""The matrix for one request."""

from tfenv.matrix import Matrix, load_matrix
from tfenv.request import Request


def matrix_for(request: Request) -> Matrix:
    return load_matrix()
