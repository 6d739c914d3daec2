"""This module is the command `tfenv doctor`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any

import typer
from packaging.version import Version

from tfenv.cli import options
from tfenv.cli.finding_text import describe_findings
from tfenv.cli.output import print_json, print_result
from tfenv.cli.terminal import Terminal
from tfenv.diagnose.doctor.survey import Survey
from tfenv.diagnose.finding import has_error
from tfenv.diagnose.wording import describe_series
from tfenv.host.model import Gpu, Host
from tfenv.host.visible import visible_gpus
from tfenv.matrix import load_matrix
from tfenv.progress import format_size
from tfenv.workflows.doctor import check_machine
from tfenv.workflows.steps.projects import using_current_project


def command(
    via: Annotated[
        str | None,
        typer.Option(
            "--via",
            metavar="LAUNCHER",
            help='Check a cluster node, through a command such as "srun --gres=gpu:1".',
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Check this machine's GPU, driver and system, and show which TensorFlow versions it can run."""
    with using_current_project() as project:
        survey = check_machine(project, Terminal(), launcher=options.parse_launcher(via))
        if json:
            print_json(_as_json(survey))
        else:
            print_result(_describe_survey(survey))
    if has_error(survey.findings):
        raise typer.Exit(1)


def _as_json(survey: Survey) -> dict[str, object]:
    return {
        "host": asdict(survey.host, dict_factory=_without_uuids),
        "releases": {"gpu": survey.gpu_series, "cpu": survey.cpu_series},
        "disks": [{"folder": folder, "free_bytes": free} for folder, free in survey.free_bytes.items()],
        "findings": [finding.as_json() for finding in survey.findings],
    }


def _without_uuids(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """Leave out a card's UUID. It identifies the machine, and people paste this output in public."""
    return {name: value for name, value in fields if name != "uuid"}


def _describe_survey(survey: Survey) -> str:
    rows = [("System", _describe_system(survey.host)), *_describe_cards(survey.host)]
    for folder, free in survey.free_bytes.items():
        rows.append(("Free disk", f"{format_size(free)} for {folder}"))
    rows.append(("Runs on GPU", _describe_releases(survey.gpu_series)))
    rows.append(("Runs on CPU", _describe_releases(survey.cpu_series)))

    text = "\n".join(f"{label:16}{value}" for label, value in rows)
    if survey.findings:
        text += f"\n\n{describe_findings(survey.findings)}"
    return text


def _describe_system(host: Host) -> str:
    facts = [host.platform]
    if host.wsl:
        facts.append("WSL2")
    if host.container:
        facts.append("in a container")
    if host.musl:
        facts.append("musl")
    elif host.glibc:
        facts.append(f"glibc {host.glibc}")
    if host.macos:
        facts.append(f"macOS {host.macos}")
    if host.avx is not None:
        facts.append("AVX" if host.avx else "no AVX")
    return ", ".join(facts)


def _describe_cards(host: Host) -> list[tuple[str, str]]:
    """Return a label and a value for each kind of card, for the driver, and for the cards left visible."""
    rows = []
    for gpu, count in Counter(host.gpus).items():
        how_many = f"{count} x " if count > 1 else ""
        rows.append(("Card", f"{how_many}{_describe_card(gpu)}"))
    if not host.gpus:
        rows.append(
            ("Card", "unknown: the driver does not answer" if host.has_nvidia_card else "no NVIDIA card")
        )
    if host.has_nvidia_card:
        rows.append(("Driver", _describe_driver(host)))
    if host.visible_devices is not None:
        names = ", ".join(gpu.name for gpu in visible_gpus(host)) or "none"
        rows.append(("Visible cards", f"{names} (CUDA_VISIBLE_DEVICES={host.visible_devices!r})"))
    return rows


def _describe_card(gpu: Gpu) -> str:
    facts = [gpu.name] if gpu.name else []
    if gpu.capability:
        facts.append(f"compute capability {gpu.capability}")
    if gpu.memory_mib:
        facts.append(f"{gpu.memory_mib} MiB")
    return ", ".join(facts)


def _describe_driver(host: Host) -> str:
    if not host.driver:
        return "no working driver"
    if host.driver_problem:
        return f"{host.driver} (not working)"
    if host.driver_cuda:
        return f"{host.driver}, supports CUDA up to {host.driver_cuda}"
    return host.driver


def _describe_releases(releases: Sequence[Version]) -> str:
    if not releases:
        return "no TensorFlow version"
    return f"TensorFlow {describe_series(releases, load_matrix())}"
