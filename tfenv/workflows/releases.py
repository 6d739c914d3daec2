"""This module does the job of `tfenv matrix`: it lists every release, and tells which ones a machine runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from tfenv.host.detect import detect_host
from tfenv.host.model import Host
from tfenv.matrix import Matrix, load_matrix
from tfenv.matrix.records import Release
from tfenv.matrix.versions import series_of
from tfenv.plan.candidate import Candidate
from tfenv.plan.hardware.driver import driver_warnings
from tfenv.plan.inputs.machine import resolve_machine
from tfenv.plan.selection.search import try_select_candidate
from tfenv.progress import Progress
from tfenv.request import Backend, Device, Request


@dataclass(frozen=True, kw_only=True)
class ReleaseRow:
    """This is one series of TensorFlow, as a machine would get it. The fields are JSON keys."""

    series: str
    tensorflow: str  # the patch release that would be installed, or else the newest
    pythons: list[str]
    cuda: str | None
    cudnn: str | None
    backend: Backend | None  # None if the series does not even run on the CPU
    runs: bool  # whether a plain `create` of this series is possible
    device: Device | None
    obstacle: str | None  # why it is not


@dataclass(frozen=True)
class ReleaseTable:
    """These are all the series, newest first, and the machine that they were judged for."""

    machine: Host
    rows: list[ReleaseRow]


def list_releases(hardware: Request, progress: Progress, *, launcher: Sequence[str] = ()) -> ReleaseTable:
    """Judge every series for this machine, or for the platform, cards and driver that `hardware` names."""
    matrix = load_matrix()
    host = detect_host(launcher, on_message=progress.note)
    machine = resolve_machine(hardware, host, matrix)
    rows = [_judge_release(release, machine, matrix) for release in reversed(matrix.releases)]
    for warning in driver_warnings(machine):
        progress.warn(warning)
    return ReleaseTable(machine, rows)


def _judge_release(release: Release, machine: Host, matrix: Matrix) -> ReleaseRow:
    series = str(release.series)
    outcome = try_select_candidate(Request(series, driver=machine.driver), machine, matrix)
    obstacle = None
    if not isinstance(outcome, Candidate):
        obstacle = str(outcome)
        outcome = try_select_candidate(Request(series, device="cpu"), machine, matrix)

    backend: Backend | None = None
    device: Device | None = None
    if isinstance(outcome, Candidate):
        version = outcome.wheels.version
        backend = outcome.backend
        device = "gpu" if outcome.stack else "cpu"
    else:
        patches = [known for known in matrix.versions if series_of(known) == release.series]
        version = max(patches, default=release.series)

    return ReleaseRow(
        series=series,
        tensorflow=str(version),
        pythons=[str(python) for python in matrix.pythons(version, machine.platform)],
        cuda=str(release.cuda) if release.cuda else None,
        cudnn=str(release.cudnn) if release.cudnn else None,
        backend=backend,
        runs=obstacle is None,
        device=device,
        obstacle=obstacle,
    )
