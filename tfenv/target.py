"""The versions, device and platform that an environment is built for."""

from dataclasses import dataclass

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
