"""Everything that `doctor` says of a machine."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from tfenv.diagnose.catalog import finding
from tfenv.diagnose.machine import driver_findings, system_findings
from tfenv.diagnose.machine_search_path import search_path_findings
from tfenv.diagnose.model import Finding
from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.paths import cache_dir, home_dir
from tfenv.plan.planner import runnable_releases
from tfenv.progress import format_size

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
    on_gpu = runnable_releases(host, matrix) if has_gpu else ()
    free = _free_bytes((home_dir(), cache_dir()))

    findings = [*driver_findings(host), *system_findings(host)]
    if has_gpu and on_cpu:
        findings += _card_findings(host, on_gpu, matrix)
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
    evidence = f"{', '.join(dict.fromkeys(gpu.name for gpu in host.gpus))}, driver {host.driver}"
    possible = runnable_releases(replace(host, driver=None, driver_cuda=None), matrix)
    if lost := [series for series in possible if series not in on_gpu]:
        outdated = finding("driver-too-old/machine", evidence, releases=describe_series(lost, matrix))
        yield outdated if on_gpu else replace(outdated, severity="error")
    elif not on_gpu:
        oldest_kernels = min(kernel for release in matrix.releases for kernel in release.kernels)
        is_old = any(gpu.capability and gpu.capability < oldest_kernels for gpu in host.gpus)
        yield finding("gpu-too-old/machine" if is_old else "gpu-too-new/machine", evidence)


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
