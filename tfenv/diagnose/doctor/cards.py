"""This module finds out why a machine's cards cannot run some or all of TensorFlow's releases."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.version import Version

from tfenv.diagnose.catalog import make_finding
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.wording import describe_series
from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.plan.advice.several_cards import held_back_warning
from tfenv.plan.candidate import Candidate
from tfenv.plan.hardware.checks import other_builds_advice
from tfenv.plan.inputs.checked_request import check_request
from tfenv.plan.planner import runnable_series
from tfenv.plan.selection.search import try_select_candidate
from tfenv.platforms import WSL, system_of
from tfenv.request import Request


def check_cards(host: Host, gpu_series: Sequence[Version], matrix: Matrix) -> Iterator[Finding]:
    """Report a platform, a driver or a card that rules releases out. `gpu_series` are those that run."""
    cards = _describe_cards(host)
    if not matrix.has_cuda_stack(host.platform):
        advice = " ".join(other_builds_advice(matrix.versions[-1], host, matrix))
        yield make_finding("gpu-unused/machine", cards, platform=host.platform, advice=advice)
        return

    with_any_driver = replace(host, driver=None, driver_cuda=None)
    possible = runnable_series(with_any_driver, matrix, "gpu")
    blocked = [series for series in possible if series not in gpu_series]
    if blocked:
        old_driver = make_finding("driver-too-old/machine", cards, releases=describe_series(blocked, matrix))
        yield old_driver if gpu_series else old_driver.with_severity("error")
    elif not gpu_series:
        yield make_finding(_key_for_unusable_cards(with_any_driver, matrix), cards)

    candidate = try_select_candidate(Request(), host, matrix)
    if isinstance(candidate, Candidate):
        warning = held_back_warning(candidate, check_request(Request(), host, matrix), matrix)
        if warning:
            yield make_finding("gpu-too-old/holds-back", cards, advice=warning)


def _describe_cards(host: Host) -> str:
    names = ", ".join(dict.fromkeys(gpu.name for gpu in host.gpus))
    return f"{names}, driver {host.driver}" if host.driver else names


def _key_for_unusable_cards(host: Host, matrix: Matrix) -> str:
    """Choose the finding for a machine on whose cards no release runs, whatever the driver."""
    for gpu in host.gpus:
        with_one_card = replace(host, gpus=(gpu,), visible_devices=None)
        if runnable_series(with_one_card, matrix, "gpu"):
            return "gpu-too-old/mixed"
    oldest_supported = _oldest_supported_capability(matrix)
    if any(gpu.capability and gpu.capability < oldest_supported for gpu in host.gpus):
        return "gpu-too-old/machine"
    if system_of(host.platform) == "win":
        in_wsl = try_select_candidate(Request(platforms=(WSL,)), host, matrix)
        if isinstance(in_wsl, Candidate):
            return "gpu-too-new/windows"
    return "gpu-too-new/machine"


def _oldest_supported_capability(matrix: Matrix) -> Version:
    """Return the lowest compute capability that any release has machine code for."""
    capabilities: list[Version] = []
    for row in matrix.kernels:
        capabilities += row.code.cpp.machine_code
    return min(capabilities)
