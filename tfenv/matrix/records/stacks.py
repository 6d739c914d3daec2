"""This module reads the rows of `recipes/stacks.toml`."""

import re
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.rows import (
    Row,
    parse_backend,
    parse_plain_requirement,
    parse_platform_name,
    parse_specifier,
    parse_version,
)
from tfenv.request import Backend

_NVCC_PIN = re.compile(r"nvidia-cuda-nvcc[\w-]*==(?P<cuda>\d+\.\d+).*")  # nvidia-cuda-nvcc-cu12==12.3.107


@dataclass(frozen=True)
class CudaStack:
    """The packages that let a range of releases use a GPU: CUDA and cuDNN, or on a Mac the Metal plug-in."""

    name: str
    tensorflow: SpecifierSet
    backend: Backend | None  # None suits both
    platforms: tuple[str, ...]
    cuda: Version | None  # None with Metal
    cudnn: Version | None
    conda: tuple[str, ...]  # conda specs
    pip: tuple[str, ...]  # requirements, each an exact pin
    compiler: str  # the wheel with ptxas and libdevice, if `pip` does not list it
    compiler_cuda: Version | None  # the CUDA that this wheel comes from
    python: SpecifierSet  # the Pythons that its packages support
    min_os: Version | None  # the oldest glibc or macOS that its packages run on
    reason: str
    warning: str

    @classmethod
    def from_row(cls, row: Row) -> "CudaStack":
        """Read a `[[stack]]` whose `extends` has been expanded. One that has a CUDA must name its cuDNN."""
        cuda = row.optional("cuda", parse_version)
        read_cudnn = row.required if cuda else row.optional
        return cls(
            name=row.required("name", str),
            tensorflow=row.required("tensorflow", parse_specifier),
            backend=row.optional("backend", parse_backend),
            platforms=row.items("platforms", parse_platform_name),
            cuda=cuda,
            cudnn=read_cudnn("cudnn", parse_version),
            conda=row.items("conda", str),
            pip=row.items("pip", parse_plain_requirement),
            compiler=row.optional("compiler", parse_plain_requirement) or "",
            compiler_cuda=row.optional("compiler_cuda", parse_version),
            python=row.optional("python", parse_specifier) or SpecifierSet(),
            min_os=row.optional("min_os", parse_version),
            reason=row.required("reason", str),
            warning=row.text("warning"),
        )

    @property
    def ptxas(self) -> Version | None:
        """The CUDA that the stack's ptxas comes from. XLA compiles its own kernels with that program."""
        for line in self.pip:
            pin = _NVCC_PIN.fullmatch(line)
            if pin:
                return Version(pin["cuda"])
        return self.compiler_cuda


@dataclass(frozen=True)
class DefaultBackend:
    """The back end, conda or pip, that a range of releases gets if the user does not choose one."""

    tensorflow: SpecifierSet
    platforms: tuple[str, ...]  # empty means all
    backend: Backend
    reason: str

    @classmethod
    def from_row(cls, row: Row) -> "DefaultBackend":
        """Read a `[[backend]]`."""
        return cls(
            tensorflow=row.required("tensorflow", parse_specifier),
            platforms=row.items("platforms", parse_platform_name),
            backend=row.required("backend", parse_backend),
            reason=row.required("reason", str),
        )

    def applies_to(self, version: Version, platform: str) -> bool:
        """Tell whether the row covers this TensorFlow on this platform."""
        on_platform = not self.platforms or platform in self.platforms
        return on_platform and version in self.tensorflow


@dataclass(frozen=True)
class OsVersions:
    """The versions of glibc or macOS that a platform's packages are chosen for."""

    platform: str
    default_os: Version  # packages must run on this one, unless the machine or the request needs otherwise
    oldest_os: Version  # tfenv cannot plan for an older one

    @classmethod
    def from_row(cls, row: Row) -> "OsVersions":
        """Read a row of `system`."""
        return cls(
            platform=row.required("platform", parse_platform_name),
            default_os=row.required("default_os", parse_version),
            oldest_os=row.required("oldest_os", parse_version),
        )
