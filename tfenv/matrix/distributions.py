"""This module lists the names that TensorFlow is published under, from `matrices/distributions.toml`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from tfenv.matrix.data_files import read_shipped
from tfenv.target import SMALL_DISTRIBUTION

PLAIN_DISTRIBUTION = "tensorflow"


class TensorFlowDistribution(NamedTuple):
    """A package that is a build of TensorFlow. The data file explains each field."""

    name: str
    interchangeable: bool = False
    cpu_only: bool = False
    always_cuda: bool = False
    conda_only: bool = False
    behind_shell_on: str | None = None
    breaks: Sequence[str] = ()


@cache
def tensorflow_distributions() -> Mapping[str, TensorFlowDistribution]:
    """Return every distribution by its normalised name, in the data file's order of precedence."""
    rows = read_shipped("matrices/distributions.toml")["distribution"]
    return {row["name"]: TensorFlowDistribution(**row) for row in rows}


def is_tensorflow_wheel(name: str) -> bool:
    """Tell whether the Python package of this normalised name installs the folder `tensorflow`."""
    distribution = tensorflow_distributions().get(name)
    return distribution is not None and not distribution.conda_only


def is_cpu_only(name: str) -> bool:
    """Tell whether choosing the package of this normalised name means choosing to do without a GPU."""
    distribution = tensorflow_distributions().get(name)
    return distribution is not None and distribution.cpu_only


def always_has_cuda(name: str) -> bool:
    """Tell whether every release of the package of this normalised name is built with CUDA."""
    distribution = tensorflow_distributions().get(name)
    return distribution is not None and distribution.always_cuda


def packages_needing_gpu_code() -> Sequence[str]:
    """Return the packages whose compiled operations need TensorFlow's GPU code, even on the CPU."""
    return tensorflow_distributions()[SMALL_DISTRIBUTION].breaks


def explain_large_wheel(names: Iterable[str]) -> str:
    """Return why a CPU environment with these normalised names cannot take the small wheel, if it cannot."""
    for name in names:
        if name in packages_needing_gpu_code():
            return (
                f"tfenv takes the larger wheel, since parts of {name} do not load with {SMALL_DISTRIBUTION}."
            )
    return ""


def interchangeable_names() -> list[str]:
    """Return, sorted, the distributions of which any one meets a requirement on another of its version."""
    return sorted(name for name, row in tensorflow_distributions().items() if row.interchangeable)
