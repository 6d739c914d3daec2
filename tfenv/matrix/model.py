"""This module defines the matrix, with the questions that the other stages ask of it.

A "series" is a release such as 2.10, and a "patch" is one of its versions, such as 2.10.1. Each parameter
named `version` is a patch of TensorFlow.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple

from packaging.version import Version

from tfenv.matrix.add_ons import AddOn
from tfenv.matrix.card_names import find_cards
from tfenv.matrix.kernels import WheelCode, WheelKernels, override_cpp_kernels
from tfenv.matrix.records import (
    AmbiguousCard,
    Cap,
    CardPattern,
    Companion,
    CompanionNeed,
    CudaStack,
    DefaultBackend,
    Defaults,
    DriverRequirement,
    GpuFamily,
    Limitation,
    OsVersions,
    OtherBuild,
    OtherVendor,
    Release,
    WheelSet,
)
from tfenv.matrix.versions import series_of
from tfenv.platforms import PLATFORMS


class MinimumDrivers(NamedTuple):
    """The oldest drivers that can run the code of one CUDA toolkit, as NVIDIA writes their versions."""

    for_machine_code: str
    for_ptx: str  # the driver must compile PTX itself, so this one may be newer


@dataclass(frozen=True)
class Matrix:
    """Everything that tfenv knows about TensorFlow's releases and NVIDIA's cards, and what it chooses."""

    releases: tuple[Release, ...]  # oldest first
    wheels: tuple[WheelSet, ...]
    families: tuple[GpuFamily, ...]  # oldest first
    cards: tuple[CardPattern, ...]
    drivers: tuple[DriverRequirement, ...]
    caps: tuple[Cap, ...]
    stacks: tuple[CudaStack, ...]  # in order of preference
    backends: tuple[DefaultBackend, ...]
    systems: tuple[OsVersions, ...]
    defaults: Defaults
    companions: tuple[Companion, ...]
    companion_wheels: tuple[WheelSet, ...]
    needs: tuple[CompanionNeed, ...]
    unlisted: frozenset[Version] = frozenset()  # patches that were read from the index, and never tested
    limits: tuple[Limitation, ...] = ()
    kernels: tuple[WheelKernels, ...] = ()  # oldest first
    ambiguous_cards: tuple[AmbiguousCard, ...] = ()
    other_vendors: tuple[OtherVendor, ...] = ()
    other_builds: tuple[OtherBuild, ...] = ()
    add_ons: tuple[AddOn, ...] = ()
    small_wheels: tuple[WheelSet, ...] = ()  # those without GPU code that can replace the plain ones

    # Releases and their wheels

    @cached_property
    def versions(self) -> tuple[Version, ...]:
        """Every patch of every series, oldest first."""
        patches = [version for version in self._wheels_by_version if self.release_of(version)]
        return tuple(sorted(patches))

    def release_of(self, version: Version) -> Release | None:
        """Return the series that this patch belongs to, or None if the matrix lacks it."""
        return self._releases_by_series.get(_series_key(version))

    def wheels_of(self, version: Version) -> tuple[WheelSet, ...]:
        """Return this patch's wheels, in one set for each distribution that has any."""
        return tuple(self._wheels_by_version.get(version, ()))

    def pythons(self, version: Version, platform: str) -> tuple[Version, ...]:
        """Return the Pythons that this patch has a wheel for and that tfenv can install, oldest first."""
        pythons: set[Version] = set()
        for wheels in self.wheels_of(version):
            if platform in wheels.platforms:
                pythons.update(wheels.platforms[platform].pythons)
        return tuple(sorted(python for python in pythons if python >= self.defaults.oldest_python))

    def has_small_wheel(self, version: Version, platform: str, python: Version) -> bool:
        """Tell whether a CPU environment can take a much smaller wheel in place of `tensorflow`."""
        builds = (row.platforms.get(platform) for row in self.small_wheels if row.version == version)
        return any(python in build.pythons for build in builds if build)

    def pythons_of_series(self, series: Version, platform: str | None = None) -> set[Version]:
        """Return the Pythons that tfenv can install with any patch of a series, here or on any platform."""
        pythons: set[Version] = set()
        for version in self.versions:
            if _series_key(version) == _series_key(series):
                for name in [platform] if platform else PLATFORMS:
                    pythons.update(self.pythons(version, name))
        return pythons

    @cached_property
    def all_pythons(self) -> frozenset[Version]:
        """Every Python that tfenv can install with some release."""
        pythons: set[Version] = set()
        for wheels in self.wheels:
            for build in wheels.platforms.values():
                pythons.update(build.pythons)
        return frozenset(python for python in pythons if python >= self.defaults.oldest_python)

    def first_upload(self, version: Version) -> date:
        """Return the day on which this version's series came out."""
        series = _series_key(version)
        return min(row.uploaded for row in self.wheels if _series_key(row.version) == series)

    def last_upload(self, version: Version) -> date:
        """Return the day on which the newest patch of this version's series came out."""
        series = _series_key(version)
        return max(row.uploaded for row in self.wheels if _series_key(row.version) == series)

    def era(self, version: Version) -> date:
        """Return a day soon after the series' last patch, when everything on the index worked with it.

        For a new release that day has not come yet, so no message may name it.
        """
        last_upload = self.last_upload(version)
        days_left_in_calendar = date.max - last_upload  # a team's row may give any date
        return last_upload + min(timedelta(days=self.defaults.era_days), days_left_in_calendar)

    def has_gpu_build(self, version: Version, platform: str) -> bool:
        """Tell whether this patch can use a GPU there, with CUDA or through a plug-in such as Metal."""
        release = self.release_of(version)
        if release and platform in release.gpu_platforms:
            return any(
                wheels.distribution == release.gpu_distribution and platform in wheels.platforms
                for wheels in self.wheels_of(version)
            )
        return any(stack.cuda is None for stack in self.stacks_for(version, platform))

    def gpu_code(self, version: Version, platform: str) -> WheelCode | None:
        """Return the GPU code in this patch's wheel, or None if nothing is known of it."""
        measured = self._measured_gpu_code(version, platform)
        release = self.release_of(version)
        if release is None:
            return measured
        return override_cpp_kernels(measured, release.machine_code, release.ptx)

    # What tfenv installs with a release

    def caps_for(self, version: Version, *, tools: bool = False) -> tuple[Cap, ...]:
        """Return the caps that this patch needs. With `tools`, add those that only its tools need."""
        caps = [cap for cap in self.caps if version in cap.tensorflow]
        if tools:
            return tuple(caps)
        return tuple(cap for cap in caps if not cap.tools_only)

    def stacks_for(self, version: Version, platform: str) -> tuple[CudaStack, ...]:
        """Return the stacks that can give this patch a GPU on this platform, best first."""
        return tuple(row for row in self.stacks if platform in row.platforms and version in row.tensorflow)

    def has_cuda_stack(self, platform: str) -> bool:
        """Tell whether any release can use an NVIDIA card on this platform."""
        return any(stack.cuda and platform in stack.platforms for stack in self.stacks)

    def default_backend(self, version: Version, platform: str) -> DefaultBackend:
        """Return the first default back end that applies. If none does, return the last."""
        for backend in self.backends:
            if backend.applies_to(version, platform):
                return backend
        return self.backends[-1]

    def system(self, platform: str) -> OsVersions | None:
        """Return the versions of glibc or macOS to plan for, or None on a platform that has neither."""
        for row in self.systems:
            if row.platform == platform:
                return row
        return None

    def companion(self, name: str) -> Companion | None:
        """Return the companion of this normalised name, or None if the package is not one.

        A measured add-on counts as one. Where the recipes have it too, their row wins.
        """
        for companion in self.companions:
            if companion.name == name:
                return companion
        return self._measured_companions.get(name) if self.add_on(name) else None

    def add_on(self, name: str) -> AddOn | None:
        """Return the measurements of the package with this normalised name, or None if there are none."""
        return next((add_on for add_on in self.add_ons if add_on.name == name), None)

    # Cards and drivers

    def family_of(self, capability: Version) -> GpuFamily | None:
        """Return the family of a compute capability, or None if it is older than every family."""
        for family in reversed(self.families):
            if family.capability <= capability:
                return family
        return None

    def capability_of(self, card_name: str) -> Version | None:
        """Return the compute capability of a card such as `NVIDIA GeForce RTX 3060` or `rtx3060ti`."""
        cards = find_cards(card_name, self.cards, self.other_vendors).cards
        return cards[0].capability if cards else None

    def driver_for(self, cuda: Version, *, windows: bool = False) -> MinimumDrivers | None:
        """Return the oldest drivers for this CUDA, or None if the matrix lacks its generation."""
        same_generation = [row for row in self.drivers if row.cuda.major == cuda.major]
        toolkits = [row for row in same_generation if not row.is_for_generation]
        if not toolkits:
            return None
        toolkits.sort(key=lambda row: row.cuda)
        # A toolkit that has no row counts as the next newer one, or failing that as the newest.
        series = series_of(cuda)
        same_or_newer = [row for row in toolkits if row.cuda >= series]
        toolkit = same_or_newer[0] if same_or_newer else toolkits[-1]

        for_ptx = toolkit.oldest_driver(windows=windows)
        floors = [row.oldest_driver(windows=windows) for row in same_generation if row.is_for_generation]
        return MinimumDrivers(for_machine_code=min([for_ptx, *floors], key=Version), for_ptx=for_ptx)

    def cuda_for_ptx(self, ptx: Version) -> Version | None:
        """Return the oldest CUDA whose driver can compile this version of PTX."""
        new_enough = [row.cuda for row in self.drivers if row.ptx and row.ptx >= ptx]
        return min(new_enough, default=None)

    def _measured_gpu_code(self, version: Version, platform: str) -> WheelCode | None:
        """Return the code of the first measured patch at or after this one, or else of its series' last."""
        series = _series_key(version)
        code = None
        for row in self.kernels:
            if row.platform == platform and _series_key(row.version) == series:
                code = row.code
                if row.version >= version:
                    break
        return code

    @cached_property
    def _measured_companions(self) -> Mapping[str, Companion]:
        all_series = [release.series for release in self.releases]
        return {add_on.name: add_on.as_companion(all_series) for add_on in self.add_ons}

    @cached_property
    def _releases_by_series(self) -> Mapping[tuple[int, int], Release]:
        return {_series_key(release.series): release for release in self.releases}

    @cached_property
    def _wheels_by_version(self) -> Mapping[Version, list[WheelSet]]:
        grouped: dict[Version, list[WheelSet]] = {}
        for wheels in self.wheels:
            grouped.setdefault(wheels.version, []).append(wheels)
        return grouped


def _series_key(version: Version) -> tuple[int, int]:
    """Return the major and minor version. In a loop, this is much cheaper than `series_of`."""
    return version.major, version.minor
