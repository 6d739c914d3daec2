"""This module compares a pin with the files that the index has, and changes a pin that has no wheel."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from tfenv.importer.dependency import Dependency
from tfenv.lock.wheel_tags import wheel_rank
from tfenv.matrix.versions import boundary_versions
from tfenv.target import Target


@dataclass
class _ReleaseFiles:
    """The files that the index has for one version of a package."""

    wheels: list[str] = field(default_factory=list)
    has_sdist: bool = False

    def has_wheel_for(self, target: Target) -> bool:
        return any(wheel_rank(wheel, target) is not None for wheel in self.wheels)

    def has_wheels_for_all(self, targets: Sequence[Target]) -> bool:
        return all(self.has_wheel_for(target) for target in targets)

    def has_file_for_any(self, targets: Sequence[Target]) -> bool:
        return self.has_sdist or any(self.has_wheel_for(target) for target in targets)

    def installs_without_compiler(self, targets: Sequence[Target]) -> bool:
        # A release with no wheel for anyone is nearly always plain Python.
        return not self.wheels or self.has_wheels_for_all(targets)


def repin_to_available_wheel(
    package: Dependency, filenames: Sequence[str], targets: Sequence[Target]
) -> Dependency:
    """Pin the nearest version that has wheels, if the project's own is gone or would need a compiler.

    Drop the package if the index has it only for other systems.
    """
    releases = _group_by_version(filenames)
    if not releases:
        return package  # the index may just be unreachable, and the resolver will say so
    allowed_releases = [
        files for version, files in releases.items() if package.specifier.contains(version, prereleases=True)
    ]
    if any(files.installs_without_compiler(targets) for files in allowed_releases):
        return package

    platforms = ", ".join(target.platform for target in targets)
    python_and_platforms = f"Python {targets[0].python} on {platforms}"
    if not any(files.has_file_for_any(targets) for files in releases.values()):
        return package.drop(f"it is not available for {python_and_platforms}")

    usable_versions = [
        version
        for version, files in releases.items()
        if files.has_wheels_for_all(targets) and not version.is_prerelease and not version.local
    ]
    if not usable_versions or not package.specifier:
        return package
    new_pin = SpecifierSet(f"=={_nearest_version(package.specifier, usable_versions)}")
    if allowed_releases:
        return package.with_reason(
            f"that version is not available for {python_and_platforms}", specifier=new_pin
        )
    return package.with_reason("that version is not on the package index", specifier=new_pin)


def _group_by_version(filenames: Sequence[str]) -> dict[Version, _ReleaseFiles]:
    releases: dict[Version, _ReleaseFiles] = defaultdict(_ReleaseFiles)
    for filename in filenames:
        with suppress(ValueError):  # an egg or a Windows installer
            if filename.endswith(".whl"):
                _name, version, _build, _tags = parse_wheel_filename(filename)
                releases[version].wheels.append(filename)
            else:
                _name, version = parse_sdist_filename(filename)
                releases[version].has_sdist = True
    return releases


def _nearest_version(pin: SpecifierSet, versions: Sequence[Version]) -> Version:
    """Return the oldest version that is not older than the pin, or else the newest of all."""
    pinned_version = max(boundary_versions(pin))
    later_versions = [version for version in versions if version >= pinned_version]
    return min(later_versions, default=max(versions))
