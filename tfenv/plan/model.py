"""The result of the plan stage."""

from dataclasses import dataclass
from datetime import date

from packaging.version import Version

from tfenv.request import Backend, Device


@dataclass(frozen=True)
class Target:
    """The stack that an environment holds. Locks store it."""

    tensorflow: Version
    distribution: str  # such as `tensorflow-gpu`
    python: Version  # major and minor
    device: Device
    backend: Backend
    platform: str
    cuda: Version | None = None  # major and minor; None on the CPU and with Metal
    cudnn: Version | None = None
    min_os: Version | None = None  # the oldest glibc or macOS that the packages are chosen for

    def as_json(self) -> dict[str, str | None]:
        return {name: None if value is None else str(value) for name, value in vars(self).items()}


@dataclass(frozen=True)
class Plan:
    target: Target
    conda_specs: tuple[str, ...]  # with the pip back end, only the base Python
    requirements: tuple[str, ...]  # TensorFlow, NVIDIA's wheels, pip, and what else the stack needs
    caps: tuple[str, ...] = ()  # constraints that must hold, whatever the user adds
    packages: tuple[str, ...] = ()  # the user's own, with companions matched to this TensorFlow
    era: date | None = None  # TensorFlow's dependencies prefer their versions of this day
    always_current: tuple[str, ...] = ()  # names that the era does not hold back
    reasons: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def as_json(self) -> dict[str, object]:
        return {**self.target.as_json(), "reasons": list(self.reasons), "warnings": list(self.warnings)}
