"""This module reads the rows of `matrices/releases.toml`."""

import re
from dataclasses import dataclass

from packaging.version import Version

from tfenv.matrix.distributions import PLAIN_DISTRIBUTION
from tfenv.matrix.rows import Row, check_platform, parse_version

_SERIES = re.compile(r"\d+\.\d+")  # 2.10


@dataclass(frozen=True)
class Release:
    """A series of TensorFlow, such as 2.10, and what its GPU build was made for."""

    series: Version
    cuda: Version | None  # as tested upstream
    cudnn: Version | None
    # Only a team's own row sets these two. `Matrix.gpu_code` lays them over matrices/kernels.toml.
    kernels: tuple[Version, ...]  # compute capabilities with machine code
    ptx: Version | None  # the capability whose PTX a driver can compile for a newer card
    gpu_platforms: tuple[str, ...]
    gpu_distribution: str  # the name that the GPU build is published under
    source: str  # where these facts come from
    untested: bool = False
    needs_driver: bool = False  # the GPU build cannot even be imported without one

    @classmethod
    def from_row(cls, row: Row) -> "Release":
        """Read a `[[release]]`. One that has a GPU build must name its CUDA and cuDNN."""
        gpu_platforms = row.items("gpu_platforms", check_platform)
        read_version = row.required if gpu_platforms else row.optional
        return cls(
            series=row.required("series", _parse_series),
            cuda=read_version("cuda", parse_version),
            cudnn=read_version("cudnn", parse_version),
            kernels=row.items("kernels", parse_version),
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
