"""This module reads the rows of `matrices/releases.toml`."""

import re
from dataclasses import dataclass

from packaging.version import Version

from tfenv.matrix.distributions import PLAIN_DISTRIBUTION
from tfenv.matrix.rows import Row, parse_platform_name, parse_version

_SERIES = re.compile(r"\d+\.\d+")  # 2.10


@dataclass(frozen=True)
class Release:
    """One `[[release]]` row. It describes a whole series, such as 2.10, which every patch of it shares."""

    series: Version
    cuda: Version | None  # the version that TensorFlow's makers tested
    cudnn: Version | None
    # Only team data sets these two. They override what matrices/kernels.toml says.
    machine_code: tuple[Version, ...]  # the compute capabilities that the GPU code was compiled for
    ptx: Version | None  # the compute capability of its PTX, which a driver can compile for a newer card
    gpu_platforms: tuple[str, ...]
    gpu_distribution: str  # the name that the GPU build is published under
    source: str  # where these facts come from
    untested: bool = False  # tfenv has not tested this series, so the plan warns
    needs_driver: bool = False  # the GPU build cannot even be imported without an NVIDIA driver

    @classmethod
    def from_row(cls, row: Row) -> "Release":
        """Read a `[[release]]`. One that has a GPU build must name its CUDA and cuDNN."""
        gpu_platforms = row.items("gpu_platforms", parse_platform_name)
        read_version = row.required if gpu_platforms else row.optional
        return cls(
            series=row.required("series", _parse_series),
            cuda=read_version("cuda", parse_version),
            cudnn=read_version("cudnn", parse_version),
            machine_code=row.items("kernels", parse_version),
            ptx=row.optional("ptx", parse_version),
            gpu_platforms=gpu_platforms,
            gpu_distribution=row.text("gpu_distribution") or PLAIN_DISTRIBUTION,
            source=row.required("source", str),
            untested=row.flag("untested"),
            needs_driver=row.flag("needs_driver"),
        )


def _parse_series(text: str) -> Version:
    if not _SERIES.fullmatch(text):
        raise ValueError(text)
    return parse_version(text)
