"""This module defines the target, which the plan chooses and every later stage reads."""

from dataclasses import dataclass

from packaging.version import Version

from tfenv.request import Backend, Device

SMALL_DISTRIBUTION = "tensorflow-cpu"  # `tensorflow` without its GPU code; the CPU can take it instead


@dataclass(frozen=True)
class Target:
    """The versions, device and platform that an environment is built for.

    Locks and records store these fields, and their order is part of a cache key.
    """

    tensorflow: Version
    distribution: str  # such as `tensorflow-gpu`
    python: Version  # major and minor
    device: Device
    backend: Backend
    platform: str  # in conda's spelling, such as `linux-64`
    cuda: Version | None = None  # major and minor; None on the CPU and with Metal
    cudnn: Version | None = None
    min_os: Version | None = None  # the oldest glibc or macOS that the packages are chosen for

    def as_json(self) -> dict[str, str | None]:
        """Return the fields as texts, with None for those that do not apply."""
        fields: dict[str, str | None] = {}
        for name, value in vars(self).items():
            fields[name] = None if value is None else str(value)
        return fields
