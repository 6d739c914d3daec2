"""This module reads the rows of `matrices/limits.toml`."""

from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.rows import Row, parse_device, parse_platform_name, parse_specifier
from tfenv.request import Device


@dataclass(frozen=True)
class Limitation:
    """Something that a release cannot do, whatever packages are installed with it."""

    task: str  # what fails, such as `tflite`
    tensorflow: SpecifierSet
    platforms: tuple[str, ...]  # empty means all
    device: Device | None  # None means both
    warning: str

    @classmethod
    def from_row(cls, row: Row) -> "Limitation":
        """Read a `[[limit]]`."""
        return cls(
            task=row.required("task", str),
            tensorflow=row.required("tensorflow", parse_specifier),
            platforms=row.items("platforms", parse_platform_name),
            device=row.optional("device", parse_device),
            warning=row.required("warning", str),
        )

    def applies_to(self, version: Version, platform: str, device: Device) -> bool:
        """Tell whether this TensorFlow has the limitation on this platform and device."""
        on_platform = not self.platforms or platform in self.platforms
        on_device = self.device is None or self.device == device
        return on_platform and on_device and version in self.tensorflow
