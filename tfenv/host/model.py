"""This module defines what tfenv knows about a machine.

The fields are keys of the JSON output, so their names and their order must stay.
"""

from dataclasses import dataclass, field

from packaging.version import Version


@dataclass(frozen=True)
class Gpu:
    """One of NVIDIA's cards. Without a working driver, only its name is known."""

    name: str
    capability: Version | None = None  # its compute capability, such as 8.6
    memory_mib: int | None = None
    uuid: str = field(default="", compare=False)  # two cards of one model count as equal


@dataclass(frozen=True)
class OtherCard:
    """A graphics card that CUDA cannot use."""

    vendor: str  # `AMD` or `Intel`
    name: str


@dataclass(frozen=True)
class DriverProblem:
    """The reason why programs cannot use NVIDIA's driver on a machine."""

    id: str  # a finding id, such as `driver-missing`
    evidence: str  # what was observed, in words for the user


@dataclass(frozen=True)
class Host:
    """A machine that TensorFlow is to run on.

    `Host(platform)` alone is a machine that has no card, and of which nothing else is known.
    """

    platform: str  # conda's name for it, such as `linux-64`; see `tfenv.platforms`
    gpus: tuple[Gpu, ...] = ()  # NVIDIA's cards, including those that are hidden or have no driver
    driver: str | None = None  # as NVIDIA writes it: a Version would drop the zero of 460.27.03
    driver_cuda: Version | None = None  # the newest CUDA that the driver runs
    driver_problem: DriverProblem | None = None
    visible_devices: str | None = None  # CUDA_VISIBLE_DEVICES
    avx: bool | None = None  # whether the processor has AVX; None if that is unknown or does not apply
    glibc: Version | None = None
    musl: bool = False  # the C library is musl, as on Alpine, and not glibc
    macos: Version | None = None
    wsl: bool = False  # it is Linux inside Windows
    container: bool = False
    driver_library: str | None = None  # the path of the libcuda or nvcuda.dll that a program would load
    device_order: str | None = None  # CUDA_DEVICE_ORDER
    selected_gpus: tuple[Gpu, ...] | None = None  # what the driver says that CUDA_VISIBLE_DEVICES selects
    other_cards: tuple[OtherCard, ...] = ()

    @property
    def has_nvidia_card(self) -> bool:
        """Whether it has such a card. A broken driver may list none, so a driver problem counts too."""
        return bool(self.gpus) or self.driver_problem is not None
