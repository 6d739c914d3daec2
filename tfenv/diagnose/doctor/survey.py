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
from tfenv.plan.planner import runnable_releases
from tfenv.util.paths import cache_dir, home_dir


@dataclass(frozen=True)
class Survey:
    """What a machine can run, and what is wrong with it."""

    host: Host
    cpu_releases: tuple[Version, ...]  # the TensorFlow series that run on its CPU
    gpu_releases: tuple[Version, ...]
    free_bytes: dict[Path, int]  # for one of tfenv's folders on each disk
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

    If the host is another node, its search path cannot be read, and its disks are taken to be ours.
    """
    has_working_gpu = bool(host.gpus) and host.driver_problem is None
    cpu_releases = runnable_releases(_without_cards(host), matrix)
    gpu_releases = runnable_releases(host, matrix, "gpu") if has_working_gpu else ()
    free_bytes = measure_free_space([home_dir(), cache_dir()])

    findings = [*check_driver(host), *check_hidden_cards(host), *check_system(host)]
    if has_working_gpu and cpu_releases:
        findings += check_cards(with_visible_gpus(host), gpu_releases, matrix)
    findings += _check_glibc(host, cpu_releases, matrix)
    if is_local:
        findings += check_search_path(host, os.environ)
    findings += check_free_space(free_bytes, host)
    return Survey(host, cpu_releases, gpu_releases, free_bytes, tuple(findings))


def _check_glibc(host: Host, cpu_releases: Sequence[Version], matrix: Matrix) -> Iterator[Finding]:
    """Report the releases that would run here with a newer glibc."""
    if not host.glibc:
        return
    with_any_glibc = replace(_without_cards(host), glibc=None)
    blocked = [series for series in runnable_releases(with_any_glibc, matrix) if series not in cpu_releases]
    if blocked:
        releases = describe_series(blocked, matrix)
        yield make_finding("glibc-too-old/machine", f"glibc {host.glibc}", releases=releases)


def _without_cards(host: Host) -> Host:
    return replace(host, gpus=(), driver=None, driver_cuda=None, driver_problem=None)
