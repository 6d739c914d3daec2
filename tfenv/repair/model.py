"""This module holds the records of a repair: its goals, and the fix that meets them."""

from dataclasses import dataclass

from tfenv.install.installed_packages import Distribution
from tfenv.target import Target

_WIRING_LINE = (
    "add tfenv's start-up files to site-packages, so that TensorFlow finds this CUDA with no activation"
)


class NoSmallFix(Exception):
    """Only a new environment would solve the problem. The message says why."""


@dataclass(frozen=True)
class RepairGoals:
    """What a repair has to achieve, before the resolver has chosen any version."""

    requirements: tuple[str, ...] = ()  # lines to satisfy, such as `numpy<2`
    reinstall: tuple[Distribution, ...] = ()  # their files are damaged
    uninstall: tuple[Distribution, ...] = ()
    wiring: Target | None = None  # what to wire the environment for; None leaves its wiring alone

    @property
    def touches_packages(self) -> bool:
        return bool(self.requirements or self.reinstall or self.uninstall)


@dataclass(frozen=True)
class PackageChange:
    """A package to add, remove, reinstall, upgrade or downgrade."""

    name: str
    old_version: str | None  # None if the package is added
    new_version: str | None  # None if the package is removed

    def __str__(self) -> str:
        if self.old_version is None:
            return f"add {self.name} {self.new_version}"
        if self.new_version is None:
            return f"remove {self.name} {self.old_version}"
        if self.old_version == self.new_version:
            return f"reinstall {self.name} {self.old_version}"
        return f"change {self.name} from {self.old_version} to {self.new_version}"


@dataclass(frozen=True)
class Fix:
    """The exact changes that repair an environment. A fix that changes nothing is false."""

    package_changes: tuple[PackageChange, ...] = ()
    wiring: Target | None = None  # what to wire the environment for; None leaves its wiring alone

    def __bool__(self) -> bool:
        return bool(self.package_changes or self.wiring)

    def lines(self) -> list[str]:
        """Describe the fix to the user, with one line for each change."""
        lines = [str(change) for change in self.package_changes]
        if self.wiring:
            lines.append(_WIRING_LINE)
        return lines

    @property
    def earlier_pins(self) -> list[str]:
        """The pins that bring back the versions which this fix replaces or removes."""
        return [
            f"{change.name}=={change.old_version}"
            for change in self.package_changes
            if change.old_version and change.old_version != change.new_version
        ]
