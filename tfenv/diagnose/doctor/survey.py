"""This module gathers everything that `tfenv doctor` shows."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from tfenv.diagnose.catalog import make_finding
from tfenv.diagnose.doctor.cards import check_cards
from tfenv.diagnose.doctor.disks import check_free_space, measure_free_space
from tfenv.diagnose.doctor.editor_settings import check_editor_settings
from tfenv.diagnose.doctor.search_path import check_search_path
from tfenv.diagnose.finding import Finding, sort_by_severity
from tfenv.diagnose.machine_checks import check_driver, check_hidden_cards, check_system
from tfenv.diagnose.wording import describe_series
from tfenv.host.model import Host
from tfenv.host.visible import with_visible_gpus
from tfenv.matrix import Matrix
from tfenv.plan.planner import runnable_series
from tfenv.util.paths import cache_dir, home_dir


@dataclass(frozen=True)
class Survey:
    """What a machine can run, and what is wrong with it."""

    host: Host
    cpu_series: tuple[Version, ...]  # the TensorFlow series that run on its CPU
    gpu_series: tuple[Version, ...]  # those that run on its GPU
    free_bytes: dict[Path, int]  # one entry for each disk; its key is a folder of tfenv's on that disk
    findings: tuple[Finding, ...]


def run_doctor(
    host: Host,
    matrix: Matrix,
    *,
    is_local: bool = True,
    project_dir: Path | None = None,
    project_python: Path | None = None,
) -> Survey:
    """Survey a machine and a project's editor settings, and put the most severe findings first.

    The editors are checked only if the project's folder and its environment's interpreter are both given.
    """
    machine = survey_machine(host, matrix, is_local=is_local)
    findings = list(machine.findings)
    if project_dir and project_python:
        findings += check_editor_settings(project_dir, project_python)
    return replace(machine, findings=tuple(sort_by_severity(findings)))


def survey_machine(host: Host, matrix: Matrix, *, is_local: bool = True) -> Survey:
    """Work out which releases a machine can run, and check its driver, cards, system and disks.

    For a node of a cluster, skip the search path, and measure this machine's disks.
    """
    has_working_gpu = bool(host.gpus) and host.driver_problem is None
    cpu_series = runnable_series(_without_cards(host), matrix)
    gpu_series = runnable_series(host, matrix, "gpu") if has_working_gpu else ()
    free_bytes = measure_free_space([home_dir(), cache_dir()])

    findings = [*check_driver(host), *check_hidden_cards(host), *check_system(host)]
    # If nothing runs even on the CPU, the system is at fault, and the cards must not get the blame.
    if has_working_gpu and cpu_series:
        findings += check_cards(with_visible_gpus(host), gpu_series, matrix)
    findings += _check_glibc(host, cpu_series, matrix)
    if is_local:
        findings += check_search_path(host, os.environ)
    findings += check_free_space(free_bytes, host)
    return Survey(host, cpu_series, gpu_series, free_bytes, tuple(findings))


def _check_glibc(host: Host, cpu_series: Sequence[Version], matrix: Matrix) -> Iterator[Finding]:
    """Report the releases that would run here with a newer glibc."""
    if not host.glibc:
        return
    with_any_glibc = replace(_without_cards(host), glibc=None)
    blocked = [series for series in runnable_series(with_any_glibc, matrix) if series not in cpu_series]
    if blocked:
        releases = describe_series(blocked, matrix)
        yield make_finding("glibc-too-old/machine", f"glibc {host.glibc}", releases=releases)


def _without_cards(host: Host) -> Host:
    return replace(host, gpus=(), driver=None, driver_cuda=None, driver_problem=None)
