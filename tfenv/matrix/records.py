"""One record for each kind of row in `matrices/` and `recipes/`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.distributions import PLAIN_DISTRIBUTION as PLAIN_DISTRIBUTION  # FORWARD
from tfenv.request import Backend, Device
from tfenv.util.requirement_lines import line_name

if TYPE_CHECKING:
    from packaging.requirements import Requirement


def series_of(version: Version) -> Version:
    return Version(f"{version.major}.{version.minor}")


@dataclass(frozen=True)
class Release:
    """A series of TensorFlow, and what its GPU build was made for."""

    series: Version
    cuda: Version | None  # as tested upstream
    cudnn: Version | None
    # Only a team's own row sets these two. `Matrix.gpu_code` lays them over matrices/kernels.toml.
    kernels: tuple[Version, ...]  # compute capabilities with machine code
    ptx: Version | None  # the capability whose PTX a driver can compile for a newer card
    gpu_platforms: tuple[str, ...]
    gpu_distribution: str
    source: str
    untested: bool = False
    needs_driver: bool = False  # the GPU build cannot even be imported without one


@dataclass(frozen=True)
class Build:
    pythons: tuple[Version, ...]
    min_os: Version | None = None  # glibc or macOS


@dataclass(frozen=True)
class Wheels:
    """The files of one version of one distribution."""

    distribution: str
    version: Version
    uploaded: date
    platforms: Mapping[str, Build]


@dataclass(frozen=True)
class Family:
    """NVIDIA cards that the same CUDA, cuDNN and drivers support."""

    name: str
    capability: Version  # its lowest; it reaches up to the next family's
    first_cuda: Version
    first_cudnn: Version | None
    last_cuda: Version | None
    last_cudnn: Version | None
    last_driver: int | None  # a branch, such as 470
    known_failure: str  # with this, a wheel that has no machine code for the family is refused
    capabilities: tuple[Version, ...] = ()  # if given, any other capability in its reach is an unknown card
    reports: str = ""  # what users say of wheels that have no machine code for the family

    def is_supported_by(self, cuda: Version, cudnn: Version) -> bool:
        """Whether these versions are new enough to know the family."""
        return cuda >= self.first_cuda and cudnn >= (self.first_cudnn or cudnn)


@dataclass(frozen=True)
class Card:
    capability: Version
    pattern: str  # a regular expression, tried on the card's name in capitals


@dataclass(frozen=True)
class AmbiguousCard:
    """A name that several different cards go by."""

    pattern: str
    choices: tuple[str, ...]  # a name for each of them that is not ambiguous
    assumed: str = ""  # the choice that is planned for; with none, the user must say


@dataclass(frozen=True)
class OtherVendor:
    """How to recognise the name of a card that NVIDIA did not make."""

    name: str
    pattern: str
    hint: str


@dataclass(frozen=True)
class OtherBuild:
    """Someone else's build of TensorFlow, which people use where no official wheel can use their card."""

    name: str
    tensorflow: SpecifierSet
    platforms: tuple[str, ...]
    capabilities: SpecifierSet  # empty means any card, or none that is known
    advice: str

    def applies_to(self, version: Version, platform: str, cards: Iterable[Version]) -> bool:
        suits_card = not self.capabilities or any(card in self.capabilities for card in cards)
        return version in self.tensorflow and platform in self.platforms and suits_card


@dataclass(frozen=True)
class Driver:
    """The oldest driver for one CUDA, or with a bare major version, for the whole of it."""

    cuda: Version
    linux: str
    windows: str
    ptx: Version | None = None  # the newest version of PTX that it can compile


@dataclass(frozen=True)
class Cap:
    tensorflow: SpecifierSet
    line: str
    reason: str
    cause: str  # the id of the finding that a breach gives, if it has one
    tools_only: bool  # TensorFlow itself runs without it, so a breach is no fault
    conda: bool  # conda installs this package too
    current: bool = False  # the era does not hold this package back
    install: bool = False  # it is installed although TensorFlow does not ask for it

    @property
    def name(self) -> str:
        return line_name(self.line)

    @property
    def requirement(self) -> "Requirement":
        from packaging.requirements import Requirement  # slow to import, and `plan` seldom needs it

        return Requirement(self.line)


@dataclass(frozen=True)
class Limit:
    """Something that a release cannot do, whatever packages stand beside it."""

    task: str  # what fails, such as `tflite`
    tensorflow: SpecifierSet
    platforms: tuple[str, ...]  # none means all
    device: Device | None  # None means both
    warning: str

    def applies_to(self, version: Version, platform: str, device: Device) -> bool:
        on_platform = not self.platforms or platform in self.platforms
        return version in self.tensorflow and on_platform and self.device in (None, device)


@dataclass(frozen=True)
class Stack:
    """The packages that give a range of releases their GPU."""

    name: str
    tensorflow: SpecifierSet
    backend: Backend | None  # None suits both
    platforms: tuple[str, ...]
    cuda: Version | None  # None with Metal
    cudnn: Version | None
    conda: tuple[str, ...]
    pip: tuple[str, ...]
    compiler: str  # the wheel with ptxas and libdevice, where `pip` does not list it
    compiler_cuda: Version | None
    python: SpecifierSet
    min_os: Version | None
    reason: str
    warning: str

    @property
    def ptxas(self) -> Version | None:
        """The CUDA that the stack's ptxas comes from. XLA compiles its own kernels with that program."""
        pins = (re.fullmatch(r"nvidia-cuda-nvcc[\w-]*==(\d+\.\d+).*", line) for line in self.pip)
        return next((Version(pin[1]) for pin in pins if pin), self.compiler_cuda)


@dataclass(frozen=True)
class DefaultBackend:
    tensorflow: SpecifierSet
    platforms: tuple[str, ...]  # none means all
    backend: Backend
    reason: str


@dataclass(frozen=True)
class System:
    """How old a glibc or macOS the packages are chosen for."""

    platform: str
    default_os: Version
    oldest_os: Version


@dataclass(frozen=True)
class Defaults:
    oldest_python: Version
    era_days: int
    always_current: tuple[str, ...]


@dataclass(frozen=True)
class Companion:
    """A package whose version must follow TensorFlow's."""

    name: str
    versions: tuple[tuple[SpecifierSet, SpecifierSet], ...]  # TensorFlow's, and then its own
    same_series: SpecifierSet | None  # the releases whose major and minor version it shares
    requires_tensorflow: SpecifierSet | None  # where it installs the plain distribution over any other
    reason: str

    def specifier_for(self, tensorflow: Version) -> SpecifierSet | None:
        for covered, own in self.versions:
            if tensorflow in covered:
                return own
        if self.same_series is not None and tensorflow in self.same_series:
            return SpecifierSet(f"=={series_of(tensorflow)}.*")
        return None


@dataclass(frozen=True)
class Need:
    """What a companion needs beside it and does not declare."""

    companion: str
    tensorflow: SpecifierSet
    packages: tuple[str, ...]
    caps: tuple[str, ...]
    reason: str
