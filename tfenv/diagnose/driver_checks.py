"""What is wrong with a machine, or worth knowing about it, whatever environment runs there."""

from collections.abc import Iterator

from tfenv.diagnose.catalog import finding
from tfenv.diagnose.finding import Finding
from tfenv.host.model import Host
from tfenv.host.visible import visible_gpus
from tfenv.platforms import system_of


def driver_findings(host: Host) -> list[Finding]:
    """What keeps every TensorFlow from this machine's cards."""
    findings = []
    if host.driver_problem:
        findings.append(finding(f"{host.driver_problem.id}/machine", host.driver_problem.evidence))
    if host.gpus and host.visible_devices is not None:
        visible = len(visible_gpus(host))
        evidence = f"CUDA_VISIBLE_DEVICES={host.visible_devices!r}"
        if visible < len(host.gpus):
            key = "devices-hidden/some" if visible else "devices-hidden"
            findings.append(finding(key, evidence, visible=visible, cards=len(host.gpus)))
    return findings


def system_findings(host: Host) -> Iterator[Finding]:
    if host.avx is False:
        yield finding("cpu-no-avx", "the processor's flags do not include AVX")
    if host.musl:
        yield finding("glibc-too-old/musl", "the C library is musl")
    if host.wsl:
        yield finding("wsl-uses-windows-driver", "the kernel is Microsoft's")
    if host.driver_cuda:
        evidence = f"driver {host.driver}, CUDA Version {host.driver_cuda}"
        yield finding("cuda-version-is-a-ceiling", evidence, cuda=host.driver_cuda)
    if host.has_nvidia_card and system_of(host.platform) == "win":
        yield finding("windows-native-no-gpu/machine", "this is native Windows")
    if not host.has_nvidia_card:
        place = "/container" if host.container else "/wsl" if host.wsl else ""
        yield finding(f"no-nvidia-card{place}", "neither the PCI bus nor a driver shows an NVIDIA card")
        yield from _other_vendor_findings(host)


def _other_vendor_findings(host: Host) -> Iterator[Finding]:
    for vendor in dict.fromkeys(card.vendor for card in host.other_cards):
        names = dict.fromkeys(card.name for card in host.other_cards if card.vendor == vendor)
        yield finding(f"card-not-nvidia/{vendor.lower()}-{system_of(host.platform)}", ", ".join(names))
