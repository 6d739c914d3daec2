"""This module describes the machine that a plan is for.

That is the host which tfenv detected, except where the request names a platform, cards, a driver, a glibc
or a macOS.
"""

from dataclasses import replace

from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.host.model import Gpu, Host
from tfenv.host.visible import with_visible_gpus
from tfenv.matrix import Matrix
from tfenv.matrix.versions import parse_plain_version
from tfenv.plan.inputs.named_cards import parse_named_cards
from tfenv.platforms import WSL, WSL_PLATFORM, parse_platform, system_of
from tfenv.request import Request

# A lower number is not a driver's version. Most likely it is the CUDA version that `nvidia-smi` shows too.
_LOWEST_DRIVER_BRANCH = 100
_GLIBC_MAJOR = 2
_MACOS_MAJORS = range(10, 100)


def resolve_machine(request: Request, host: Host, matrix: Matrix) -> Host:
    """Return the machine to plan for, with only the cards that TensorFlow will see."""
    machine = _machine_on_platform(_choose_platform(request, host), host)
    if request.gpus:
        cards: list[Gpu] = []
        for text in request.gpus:
            cards += parse_named_cards(text, matrix)
        machine = replace(machine, gpus=tuple(cards), visible_devices=None, selected_gpus=None)
    if request.driver is not None:
        driver = _validate_driver(request.driver)
        machine = replace(machine, driver=driver, driver_cuda=None, driver_problem=None)
    if request.glibc is not None:
        glibc = _parse_glibc(request.glibc)
        if system_of(machine.platform) == "linux":
            machine = replace(machine, glibc=min(glibc, machine.glibc or glibc))
    if request.macos is not None:
        macos = _parse_macos(request.macos)
        if system_of(machine.platform) == "osx":
            machine = replace(machine, macos=min(macos, machine.macos or macos))
    return with_visible_gpus(fill_in_capabilities(machine, matrix))


def fill_in_capabilities(host: Host, matrix: Matrix) -> Host:
    """Return the host with each missing compute capability looked up by the card's name.

    The name is all that is known of a card while its driver does not work.
    """
    gpus = []
    for gpu in host.gpus:
        capability = gpu.capability or matrix.capability_of(gpu.name)
        gpus.append(replace(gpu, capability=capability))
    return replace(host, gpus=tuple(gpus))


def _choose_platform(request: Request, host: Host) -> str:
    """Return the platform to plan for. A project lists those of its whole team, and the host's own wins."""
    platforms = [parse_platform(text) for text in request.platforms]
    if not platforms:
        return parse_platform(host.platform)
    if host.wsl and WSL in platforms:
        return WSL
    if host.platform in platforms:
        return host.platform
    return platforms[0]


def _machine_on_platform(platform: str, host: Host) -> Host:
    """Return what the host tells us about a machine of this platform, which may be nothing."""
    if platform == host.platform:
        return host
    if platform != WSL:
        return Host(platform)
    if host.wsl:
        return host
    if host.platform == "win-64":  # WSL2 uses the cards and the driver of its Windows
        return replace(host, platform=WSL_PLATFORM, wsl=True)
    return Host(WSL_PLATFORM, wsl=True)


def _validate_driver(text: str) -> str:
    """Return a driver's version as text, because a `Version` would drop the zero of 460.27.03."""
    version = parse_plain_version(text, parts=(1, 2, 3))
    if version is None or version.major < _LOWEST_DRIVER_BRANCH:
        raise BadRequest(
            f"{text!r} is not the version of an NVIDIA driver",
            hint='Run `nvidia-smi`, and use the number after "Driver Version", like `--driver 570.86`.',
        )
    return text.strip()


def _parse_glibc(text: str) -> Version:
    version = parse_plain_version(text, parts=(2,))
    if version is None or version.major != _GLIBC_MAJOR:
        raise BadRequest(
            f"{text!r} is not a version of glibc",
            hint="Run `ldd --version`, and use the number that it shows, like `--glibc 2.28`.",
        )
    return version


def _parse_macos(text: str) -> Version:
    version = parse_plain_version(text, parts=(1, 2, 3))
    if version is None or version.major not in _MACOS_MAJORS:
        raise BadRequest(
            f"{text!r} is not a version of macOS",
            hint="Run `sw_vers`, and use the number that it shows, like `--macos 14`.",
        )
    return version
