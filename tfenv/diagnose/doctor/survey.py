"""Everything that `doctor` says of a machine."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from tfenv.diagnose.catalog import finding
from tfenv.diagnose.doctor.search_path import search_path_findings
from tfenv.diagnose.driver_checks import driver_findings, system_findings
from tfenv.diagnose.finding import Finding
from tfenv.host.model import Host
from tfenv.host.visible import with_visible_gpus
from tfenv.matrix import Matrix
from tfenv.plan.choice import Choice, try_request
from tfenv.plan.hardware import other_builds_advice
from tfenv.plan.machine import WSL
from tfenv.plan.planner import runnable_releases
from tfenv.plan.several_cards import held_back_warning
from tfenv.plan.wishes import read_wishes
from tfenv.platforms import system_of
from tfenv.progress import format_size
from tfenv.request import Request
from tfenv.util.paths import cache_dir, home_dir

# Roughly the largest environment of each kind, with its downloads.
_NEEDED_BYTES = {"GPU": 10 * 10**9, "CPU": 3 * 10**9}


@dataclass(frozen=True)
class Survey:
    host: Host
    cpu_releases: tuple[Version, ...]
    gpu_releases: tuple[Version, ...]
    free_bytes: dict[Path, int]
    findings: tuple[Finding, ...]


def survey(host: Host, matrix: Matrix, *, is_local: bool = True) -> Survey:
    """Another node's search path is not ours to read; its disks are taken to be shared."""
    without_card = replace(host, gpus=(), driver=None, driver_cuda=None, driver_problem=None)
    on_cpu = runnable_releases(without_card, matrix)
    has_gpu = bool(host.gpus) and host.driver_problem is None
    on_gpu = runnable_releases(host, matrix, "gpu") if has_gpu else ()
    free = _free_bytes((home_dir(), cache_dir()))

    findings = [*driver_findings(host), *system_findings(host)]
    if has_gpu and on_cpu:
        findings += _card_findings(with_visible_gpus(host), on_gpu, matrix)
    if host.glibc:
        possible = runnable_releases(replace(without_card, glibc=None), matrix)
        if lost := [series for series in possible if series not in on_cpu]:
            releases = describe_series(lost, matrix)
            findings.append(finding("glibc-too-old/machine", f"glibc {host.glibc}", releases=releases))
    if is_local:
        findings += search_path_findings(host, os.environ)
    findings += _disk_findings(free, "GPU" if host.has_nvidia_card else "CPU")
    return Survey(host, on_cpu, on_gpu, free, tuple(findings))


def describe_series(chosen: Sequence[Version], matrix: Matrix) -> str:
    """Such as `1.13 to 2.3, 2.12`."""
    runs: list[list[Version]] = [[]]
    for release in matrix.releases:
        if release.series in chosen:
            runs[-1].append(release.series)
        else:
            runs.append([])
    return ", ".join(" to ".join(map(str, dict.fromkeys((run[0], run[-1])))) for run in runs if run) or "none"


def _card_findings(host: Host, on_gpu: Sequence[Version], matrix: Matrix) -> Iterator[Finding]:
    evidence = ", ".join(dict.fromkeys(gpu.name for gpu in host.gpus))
    if host.driver:
        evidence += f", driver {host.driver}"
    if not matrix.has_cuda_stack(host.platform):
        advice = " ".join(other_builds_advice(matrix.versions[-1], host, matrix))
        yield finding("gpu-unused/machine", evidence, platform=host.platform, advice=advice)
        return

    any_driver = replace(host, driver=None, driver_cuda=None)
    if lost := [series for series in runnable_releases(any_driver, matrix, "gpu") if series not in on_gpu]:
        outdated = finding("driver-too-old/machine", evidence, releases=describe_series(lost, matrix))
        yield outdated if on_gpu else replace(outdated, severity="error")
    elif not on_gpu:
        yield finding(_unusable_card_key(any_driver, matrix), evidence)

    choice = try_request(Request(), host, matrix)
    if isinstance(choice, Choice):
        warning = held_back_warning(choice, read_wishes(Request(), host, matrix), matrix)
        if warning:
            yield finding("gpu-too-old/holds-back", evidence, advice=warning)


def _unusable_card_key(host: Host, matrix: Matrix) -> str:
    """Choose the finding for a machine on whose cards no release runs, whatever the driver."""
    if any(
        runnable_releases(replace(host, gpus=(gpu,), visible_devices=None), matrix, "gpu")
        for gpu in host.gpus
    ):
        return "gpu-too-old/mixed"
    oldest = min(built for row in matrix.kernels for built in row.code.cpp.machine_code)
    if any(gpu.capability and gpu.capability < oldest for gpu in host.gpus):
        return "gpu-too-old/machine"
    if system_of(host.platform) == "win":
        in_wsl = try_request(Request(platforms=(WSL,)), host, matrix)
        if isinstance(in_wsl, Choice):
            return "gpu-too-new/windows"
    return "gpu-too-new/machine"


def _free_bytes(folders: Sequence[Path]) -> dict[Path, int]:
    """One entry for each disk."""
    disks: dict[int, tuple[Path, int]] = {}
    for folder in folders:
        for existing in (folder, *folder.parents):
            try:
                disks.setdefault(existing.stat().st_dev, (folder, shutil.disk_usage(existing).free))
            except OSError:
                continue
            break
    return dict(disks.values())


def _disk_findings(free_bytes: dict[Path, int], device: str) -> Iterator[Finding]:
    needed = _NEEDED_BYTES[device]
    for folder, free in free_bytes.items():
        if free < needed:
            evidence = f"{format_size(free)} free for {folder}"
            yield finding("disk-low", evidence, device=device, needed=format_size(needed))
