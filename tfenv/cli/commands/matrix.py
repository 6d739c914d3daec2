"""This module is the command `tfenv matrix`."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby

from tfenv.cli import options, output
from tfenv.cli.output import format_table, print_json, print_result
from tfenv.cli.terminal import Terminal
from tfenv.host.model import Host
from tfenv.plan.hardware.model import describe_card
from tfenv.request import Request
from tfenv.workflows.releases import ReleaseRow, list_releases
from tfenv.workflows.steps.projects import using_current_project

_HEADER = ("", "TensorFlow", "Python", "CUDA", "cuDNN", "Type", "Runs on")


def command(
    platform: options.Platform = None,
    gpus: options.Gpus = None,
    driver: options.Driver = None,
    glibc: options.Glibc = None,
    macos: options.Macos = None,
    via: options.Via = None,
    json: options.Json = False,
) -> None:
    """Show each TensorFlow version with its Python, CUDA and cuDNN, and whether it runs on this machine.

    With `--verbose`, it gives the reason for every version that does not run.
    """
    hardware = Request(
        platforms=(platform,) if platform else (),
        gpus=tuple(gpus or ()),
        driver=driver,
        glibc=glibc,
        macos=macos,
    )
    with using_current_project():  # a project may add releases of its own
        releases = list_releases(hardware, Terminal(), launcher=options.parse_launcher(via))

    if json:
        rows = [asdict(row) for row in releases.rows]
        print_json({"platform": releases.machine.platform, "releases": rows})
    else:
        print_result(format_table(_HEADER, [_as_cells(row) for row in releases.rows]))
        print_result(f"\n* runs on {_describe_machine(releases.machine)}")
        obstacles = _describe_obstacles(releases.rows, show_all=output.verbose)
        if obstacles:
            print_result("\n".join(["", "Why the others do not:", *obstacles]))


def _as_cells(row: ReleaseRow) -> list[str]:
    if row.device is None:
        runs_on = "nothing"
    elif row.runs:
        runs_on = row.device.upper()
    else:
        runs_on = f"{row.device.upper()} only"

    mark = "*" if row.runs else ""
    pythons = _describe_range(row.pythons)
    facts = [fact or "-" for fact in (row.tensorflow, pythons, row.cuda, row.cudnn, row.backend)]
    return [mark, *facts, runs_on]


def _describe_obstacles(rows: Sequence[ReleaseRow], *, show_all: bool) -> list[str]:
    """Return a line for each obstacle. Neighbours whose obstacles differ only in their numbers share one."""

    def kind_of(row: ReleaseRow) -> str:
        obstacle = row.obstacle or ""
        return obstacle if show_all else re.sub(r"\d[\d.]*", "", obstacle)

    lines = []
    for kind, group in groupby(rows, key=kind_of):
        if not kind:
            continue
        newest, *older = group
        if not older:
            lines.append(f"  - {newest.series}: {newest.obstacle}.")
        elif all(row.obstacle == newest.obstacle for row in older):
            lines.append(f"  - {older[-1].series} to {newest.series}: {newest.obstacle}.")
        else:
            lines.append(f"  - {older[-1].series} to {newest.series}. For example: {newest.obstacle}.")
    return lines


def _describe_range(versions: Sequence[str]) -> str:
    if len(versions) > 1:
        return f"{versions[0]}-{versions[-1]}"
    return versions[0] if versions else ""


def _describe_machine(machine: Host) -> str:
    cards = [describe_card(gpu) if gpu.capability else gpu.name for gpu in machine.gpus]
    text = f"{machine.platform} with {', '.join(cards) or 'no NVIDIA card'}"
    if machine.driver:
        text += f", driver {machine.driver}"
    return text
