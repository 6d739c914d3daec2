"""This module defines what the hardware checks look at, and what they report."""

from dataclasses import dataclass

from packaging.version import Version

from tfenv.host.model import Gpu
from tfenv.matrix.kernels import WheelCode
from tfenv.matrix.records import Release

# These are the ids of the problems that the planner treats in a way of their own.
GPU_TOO_NEW = "gpu-too-new"
NCCL_HAS_NO_CODE = "nccl-no-code"


@dataclass(frozen=True)
class GpuBuild:
    """A TensorFlow wheel together with the CUDA stack that it will load."""

    release: Release
    code: WheelCode | None  # None if nothing is known of the wheel's kernels, and then every card passes
    cuda: Version
    cudnn: Version
    ptxas: Version | None = None  # the CUDA that XLA's compiler comes from; a lock does not record it

    @property
    def name(self) -> str:
        """The name that messages use for it."""
        return f"TensorFlow {self.release.series}"


@dataclass(frozen=True)
class HardwareProblem:
    """A way in which a build does not suit a machine's cards, driver, processor or system."""

    id: str  # such as `driver-too-old`; `verify` reports some of these as findings of the same id
    message: str
    context: str = ""
    fatal: bool = True  # TensorFlow would not run, so the planner refuses
    minor: bool = False  # the user will hardly notice it, so it is mentioned without a warning
    needed_driver: str | None = None  # a version of NVIDIA's driver that would fix it
    refuses_lock: bool = True  # if False, a lock that has this fatal problem still installs, with a warning

    def as_warning(self) -> str:
        """Return the message and its context as one line."""
        return " ".join((f"{self.message}.", *self.context.splitlines()))


def describe_card(gpu: Gpu) -> str:
    """Return a phrase for a card, such as `the Tesla T4 (compute capability 7.5)`."""
    capability = f"compute capability {gpu.capability}"
    if gpu.name:
        return f"the {gpu.name} ({capability})"
    return f"a card of {capability}"
