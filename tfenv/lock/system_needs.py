"""This module says which glibc or macOS a lock's packages really need.

A target's `min_os` is the version that the packages were chosen for. For one environment that is the
machine's own, and the packages usually run on much older systems too.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from tfenv.lock.model import Package, PlatformLock
from tfenv.matrix import load_matrix
from tfenv.matrix.wheel_files import parse_platform_tag
from tfenv.plan.hardware.system import newest_version
from tfenv.target import Target

# How a conda package depends on the system, as in `__glibc >=2.34,<3.0.a0`.
CONDA_SYSTEM_NEED = r"__(?:glibc|osx) *>= *(?P<version>[0-9]+(?:\.[0-9]+)?)"


def with_needed_os(platform_lock: PlatformLock) -> Target:
    """Return the lock's target, with the oldest system that it may be installed on as its `min_os`.

    That is never older than the platform's default, unless the lock was made for an older one.
    """
    target = platform_lock.target
    os_versions = load_matrix().system(target.platform)
    if os_versions is None or target.min_os is None or target.min_os <= os_versions.default_os:
        return target
    needed = find_needed_os(platform_lock.packages) or os_versions.default_os
    return replace(target, min_os=min(target.min_os, max(needed, os_versions.default_os)))


def find_needed_os(packages: Iterable[Package]) -> Version | None:
    """Return the oldest glibc or macOS that all these packages run on, or None if none of them says."""
    return newest_version(*map(_needed_by_package, packages))


def _needed_by_package(package: Package) -> Version | None:
    if package.kind == "conda":
        matches = [re.match(CONDA_SYSTEM_NEED, spec) for spec in package.depends]
        return newest_version(*(Version(match["version"]) for match in matches if match))
    try:
        _name, _version, _build, tags = parse_wheel_filename(package.filename)
    except InvalidWheelFilename:
        return None  # a source package is built on the machine that installs it
    versions = [parse_platform_tag(tag.platform)[1] for tag in tags]
    return min((version for version in versions if version), default=None)
