"""This module finds what is wrong with a machine, or worth knowing about it, whatever runs there."""

from collections.abc import Iterator

from tfenv.diagnose.catalog import make_finding
from tfenv.diagnose.finding import Finding
from tfenv.host.model import Host
from tfenv.host.visible import visible_gpus
from tfenv.platforms import system_of


def check_driver(host: Host) -> Iterator[Finding]:
    """Report an NVIDIA driver that does not work."""
    if host.driver_problem:
        yield make_finding(f"{host.driver_problem.id}/machine", host.driver_problem.evidence)


def check_hidden_cards(host: Host) -> Iterator[Finding]:
    """Report that CUDA_VISIBLE_DEVICES hides some or all of the cards."""
    if not host.gpus or host.visible_devices is None:
        return
    visible_count = len(visible_gpus(host))
    if visible_count < len(host.gpus):
        key = "devices-hidden/some" if visible_count else "devices-hidden"
        seen = f"CUDA_VISIBLE_DEVICES={host.visible_devices!r}"
        yield make_finding(key, seen, visible=visible_count, cards=len(host.gpus))


def check_system(host: Host) -> Iterator[Finding]:
    """Report what the processor, the operating system and the kind of card mean for TensorFlow."""
    if host.avx is False:
        yield make_finding("cpu-no-avx", "AVX is not among the processor's features")
    if host.musl:
        yield make_finding("glibc-too-old/musl", "the C library is musl")
    if host.wsl:
        yield make_finding("wsl-uses-windows-driver", "this Linux runs inside Windows")
    if host.driver_cuda:
        seen = f"driver {host.driver}, CUDA Version {host.driver_cuda}"
        yield make_finding("cuda-version-is-a-ceiling", seen, cuda=host.driver_cuda)
    if host.has_nvidia_card and system_of(host.platform) == "win":
        yield make_finding("windows-native-no-gpu/machine", "tfenv runs directly on Windows")
    if not host.has_nvidia_card:
        yield _report_no_nvidia_card(host)
        yield from _report_other_vendors(host)


def _report_no_nvidia_card(host: Host) -> Finding:
    if host.container:
        key = "no-nvidia-card/container"
    elif host.wsl:
        key = "no-nvidia-card/wsl"
    else:
        key = "no-nvidia-card"
    return make_finding(key, "no NVIDIA GPU in the list of hardware, and no driver reports one")


def _report_other_vendors(host: Host) -> Iterator[Finding]:
    system = system_of(host.platform)
    vendors = dict.fromkeys(card.vendor for card in host.other_cards)
    for vendor in vendors:
        names = dict.fromkeys(card.name for card in host.other_cards if card.vendor == vendor)
        yield make_finding(f"card-not-nvidia/{vendor.lower()}-{system}", ", ".join(names))
