"""This module checks a machine's processor, its C library and the age of its operating system."""

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.plan.hardware.model import HardwareProblem
from tfenv.platforms import system_of

_MUSL = HardwareProblem(
    "musl",
    "TensorFlow's wheels need glibc, and this system has musl",
    "No release has a wheel for it. Use a system or container such as Debian or Ubuntu.",
)
_NO_AVX = HardwareProblem(
    "no-avx",
    "TensorFlow's wheels need a processor with AVX, and this one has none",
    "The import would stop with 'Illegal instruction', in every release. In a virtual machine, "
    "pass the host's processor through; on Apple silicon, use an arm64 Python; otherwise build "
    "TensorFlow from source.",
)


def system_problems(
    subject: str, min_os: Version | None, host: Host, matrix: Matrix
) -> list[HardwareProblem]:
    """Check the machine for packages that need this glibc or macOS. `subject` names them in a message."""
    problems = []
    if host.musl:
        problems.append(_MUSL)
    is_x86 = host.platform.endswith("-64")
    if is_x86 and host.avx is False:  # None means that it is not known
        problems.append(_NO_AVX)

    os_versions = matrix.system(host.platform)
    needed = newest_version(min_os, os_versions.oldest_os) if os_versions else min_os
    found = os_version(host)
    if needed and found and found < needed:
        message = f"{subject} needs {os_name(host.platform)} {needed}, and the system has {found}"
        problems.append(HardwareProblem("os-too-old", message))
    return problems


def os_version(host: Host) -> Version | None:
    """Return the version that decides which packages the host can run: that of its macOS or its glibc."""
    return host.macos if system_of(host.platform) == "osx" else host.glibc


def os_name(platform: str) -> str:
    """Return the name of what `os_version` measures on this platform."""
    return "macOS" if system_of(platform) == "osx" else "glibc"


def newest_version(*versions: Version | None) -> Version | None:
    """Return the newest of the versions that are known, or None if none is."""
    known = [version for version in versions if version is not None]
    return max(known, default=None)
