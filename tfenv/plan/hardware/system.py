"""This module checks a machine's processor, its C library and the age of its operating system."""

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.plan.hardware.model import HardwareProblem
from tfenv.platforms import system_of
from tfenv.request import Request

_MUSL = HardwareProblem(
    "musl",
    "TensorFlow needs a Linux that uses the glibc library, but this one uses musl",
    "No release runs on musl. Use another system or container, such as Debian or Ubuntu.",
)
_NO_AVX = HardwareProblem(
    "no-avx",
    "TensorFlow needs a processor with AVX instructions, but this one does not have them",
    "In every release, `import tensorflow` would stop with 'Illegal instruction'. In a virtual machine, "
    "set the processor type to that of the real computer. On a Mac with an Apple chip, use an arm64 Python. "
    "Otherwise, build TensorFlow from its source code.",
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
        message = (
            f"{subject} needs {describe_os(host.platform, needed)} or newer, but this system has {found}"
        )
        problems.append(HardwareProblem("os-too-old", message))
    return problems


def os_version(host: Host) -> Version | None:
    """Return the version that decides which packages the host can run: that of its macOS or its glibc."""
    return host.macos if system_of(host.platform) == "osx" else host.glibc


def requested_os(request: Request, platform: str) -> str | None:
    """Return the version of glibc or macOS that a request names for this platform, if it names one."""
    return {"linux": request.glibc, "osx": request.macos}.get(system_of(platform))


def os_flag(platform: str, version: Version) -> str:
    """Return the option that asks for a value of `os_version`, such as `--macos 14.0` or `--glibc 2.31`."""
    return f"--macos {version}" if system_of(platform) == "osx" else f"--glibc {version}"


def describe_os(platform: str, version: Version) -> str:
    """Return a phrase for a value of `os_version`, such as `macOS 12.0` or `Linux with glibc 2.28`."""
    return f"macOS {version}" if system_of(platform) == "osx" else f"Linux with glibc {version}"


def newest_version(*versions: Version | None) -> Version | None:
    """Return the newest of the versions that are known, or None if none is."""
    known = [version for version in versions if version is not None]
    return max(known, default=None)
