"""This module reads from the index which releases a package has for x86-64 Linux, and what each requires."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cache

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfenv.matrix.frameworks import FRAMEWORK_PLATFORM
from tfenv.matrix.package_index import PackageIndex
from tfenv.matrix.wheel_files import WheelFile, parse_wheel_file
from tfenv.util.markers import marker_holds

# A bundle is a package whose extras stand for NVIDIA's wheels.
_CUDA_BUNDLE = re.compile(r"cuda-toolkit|jax-cuda\d+-plugin")


@dataclass(frozen=True)
class PackageRelease:
    """The wheels of one version of a package that install on x86-64 Linux."""

    version: Version
    uploaded: date
    wheel: WheelFile  # the one for the newest Python
    pythons: tuple[Version, ...]


class MetadataReader:
    """A reader of releases and their requirements, which keeps the index's answers."""

    def __init__(self, index: PackageIndex) -> None:
        self.index = index
        self.releases = cache(self._read_releases)
        self._metadata = cache(index.metadata)

    def oldest_release(self, name: str, versions: SpecifierSet) -> PackageRelease | None:
        """Return the oldest release of a package within these versions, if there is one."""
        for release in self.releases(name):
            if release.version in versions:
                return release
        return None

    def extras(self, release: PackageRelease) -> list[str]:
        """Return the normalised names of a release's extras, sorted."""
        names = self._metadata(release.wheel).get_all("Provides-Extra", ())
        return sorted(canonicalize_name(name) for name in names)

    def requirements(self, release: PackageRelease, extras: Iterable[str] = ()) -> Iterator[Requirement]:
        """Yield what a release requires with these extras, and what its bundles of CUDA require."""
        python = release.wheel.python
        for line in self._metadata(release.wheel).get_all("Requires-Dist", ()):
            requirement = Requirement(line)
            requirement.name = canonicalize_name(requirement.name)
            marker = str(requirement.marker or "")
            if not any(marker_holds(marker, FRAMEWORK_PLATFORM, python, extra) for extra in ("", *extras)):
                continue
            yield requirement
            if is_cuda_bundle(requirement.name):
                bundle = self.oldest_release(requirement.name, requirement.specifier)
                if bundle:
                    yield from self.requirements(bundle, requirement.extras)

    def _read_releases(self, name: str) -> list[PackageRelease]:
        """Return the final releases of a package, oldest first."""
        wheels_by_version: dict[Version, list[WheelFile]] = {}
        for file in self.index.list_files(name):
            filename = _as_linux_cpython_wheel(file.filename)
            for wheel in parse_wheel_file(filename, file.url, file.size, file.uploaded):
                if wheel.platform == FRAMEWORK_PLATFORM:
                    wheels_by_version.setdefault(wheel.version, []).append(wheel)
        return [_make_release(version, wheels) for version, wheels in sorted(wheels_by_version.items())]


def is_cuda_bundle(name: str) -> bool:
    return _CUDA_BUNDLE.fullmatch(name) is not None


def _as_linux_cpython_wheel(filename: str) -> str:
    """Rename a wheel for every Python or platform to one for Python 3.12 or Linux, so that it is parsed."""
    filename = re.sub(r"-(py2\.)?py3-none-", "-cp312-none-", filename)
    return filename.replace("-any.whl", "-manylinux1_x86_64.whl")


def _make_release(version: Version, wheels: list[WheelFile]) -> PackageRelease:
    pythons = tuple(sorted({wheel.python for wheel in wheels}))
    # Of the newest Python's wheels, take the one for the oldest glibc. A tie goes to the last listed.
    for_newest_python = [wheel for wheel in wheels if wheel.python == pythons[-1]]
    chosen = min(reversed(for_newest_python), key=lambda wheel: wheel.min_os or Version("0"))
    uploaded = min(wheel.uploaded for wheel in wheels if wheel.uploaded)
    return PackageRelease(version, uploaded, chosen, pythons)
