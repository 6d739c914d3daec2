"""`tfenv doctor`: read the machine, without TensorFlow."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Any, get_args

import typer

from tfenv import store
from tfenv.cli.explain import describe_findings
from tfenv.cli.options import Json, current_project, launcher_words
from tfenv.cli.output import emit_json, message, result
from tfenv.diagnose.doctor.editor_settings import check_editor_settings
from tfenv.diagnose.doctor.survey import Survey, describe_series, survey
from tfenv.diagnose.finding import Finding, Severity
from tfenv.host.detect import detect_host
from tfenv.host.model import Gpu, Host
from tfenv.host.visible import visible_gpus
from tfenv.matrix import Matrix, load_matrix
from tfenv.progress import format_size
from tfenv.project.file import Project


def command(
    via: Annotated[
        str | None,
        typer.Option("--via", metavar="LAUNCHER", help="Read the node that this gives: 'srun --gres=gpu:1'."),
    ] = None,
    json: Json = False,
) -> None:
    """Check this machine's cards, driver and system, and say which releases it can run."""
    project = current_project()
    matrix = load_matrix()
    surveyed = survey(detect_host(launcher_words(via), on_message=message), matrix, is_local=via is None)
    findings = sorted(
        (*surveyed.findings, *_editor_findings(project)),
        key=lambda finding: get_args(Severity).index(finding.severity),
    )
    if json:
        emit_json(
            {
                "host": asdict(surveyed.host, dict_factory=_without_uuids),
                "releases": {"gpu": surveyed.gpu_releases, "cpu": surveyed.cpu_releases},
                "disks": [{"folder": name, "free_bytes": free} for name, free in surveyed.free_bytes.items()],
                "findings": [finding.as_json() for finding in findings],
            }
        )
    else:
        result("\n".join(f"{label:16}{text}" for label, text in _rows(surveyed, matrix)))
        if findings:
            result(f"\n{describe_findings(findings)}")
    if any(finding.severity == "error" for finding in findings):
        raise typer.Exit(1)


def _without_uuids(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """A card's UUID identifies the machine, and people paste this output into public reports."""
    return {name: value for name, value in fields if name != "uuid"}


def _editor_findings(project: Project | None) -> list[Finding]:
    environment = project and store.project_environment(project.directory)
    return check_editor_settings(project.directory, environment.python) if project and environment else []


def _rows(surveyed: Survey, matrix: Matrix) -> Iterator[tuple[str, str]]:
    host = surveyed.host
    yield "System", ", ".join(_system_facts(host))
    for gpu, count in Counter(host.gpus).items():
        yield "Card", f"{count} x {_describe_card(gpu)}" if count > 1 else _describe_card(gpu)
    if not host.gpus:
        yield "Card", "unknown: the driver does not answer" if host.has_nvidia_card else "no NVIDIA card"
    if host.has_nvidia_card:
        ceiling = f", runs CUDA up to {host.driver_cuda}" if host.driver_cuda else ""
        state = " (not working)" if host.driver_problem else ceiling
        yield "Driver", f"{host.driver}{state}" if host.driver else "none working"
    if host.visible_devices is not None:
        names = ", ".join(gpu.name for gpu in visible_gpus(host)) or "none"
        yield "Visible cards", f"{names} (CUDA_VISIBLE_DEVICES={host.visible_devices!r})"
    for folder, free in surveyed.free_bytes.items():
        yield "Free disk", f"{format_size(free)} for {folder}"
    for device, releases in (("GPU", surveyed.gpu_releases), ("CPU", surveyed.cpu_releases)):
        yield (
            f"Runs on {device}",
            f"TensorFlow {describe_series(releases, matrix)}" if releases else "nothing",
        )


def _system_facts(host: Host) -> Iterator[str]:
    yield host.platform
    if host.wsl:
        yield "WSL2"
    if host.container:
        yield "in a container"
    if host.glibc or host.musl:
        yield "musl" if host.musl else f"glibc {host.glibc}"
    if host.macos:
        yield f"macOS {host.macos}"
    if host.avx is not None:
        yield "AVX" if host.avx else "no AVX"


def _describe_card(gpu: Gpu) -> str:
    capability = f"compute capability {gpu.capability}" if gpu.capability else ""
    return ", ".join(filter(None, (gpu.name, capability, f"{gpu.memory_mib} MiB" if gpu.memory_mib else "")))
