"""This module is the command `tfenv info`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from tfenv.cli import options
from tfenv.cli.output import format_table, print_json, print_message, print_result
from tfenv.cli.terminal import Terminal
from tfenv.importer.display import make_printable
from tfenv.progress import format_count
from tfenv.target import SMALL_DISTRIBUTION, Target
from tfenv.workflows.info import EnvironmentInfo, PackageInfo, describe_environment


def command(
    name: options.EnvironmentName = None,
    show_all: Annotated[
        bool, typer.Option("--all", "-a", help="List every package, and not only those that you asked for.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Show an environment's TensorFlow, Python, CUDA, project and packages."""
    info = describe_environment(name, Terminal(as_json=json))
    if json:
        print_json(_as_json(info))
        return

    shown = [package for package in info.packages if show_all or package.requested or package.by_hand]
    if shown:
        print_result(format_table(("Package", "Version", "Notes"), [_as_row(package) for package in shown]))
    hidden_count = len(info.packages) - len(shown)
    if hidden_count:
        print_result(f"It also has {format_count(hidden_count, 'other package')}. Add `--all` to list them.")
    summary = _summarize(info)
    print_result(f"\n{format_table(summary[0], summary[1:])}")
    if info.lag:
        print_message(f"warning: {info.lag}")


def _as_json(info: EnvironmentInfo) -> dict[str, object]:
    environment = info.environment
    return {
        "name": environment.name,
        "prefix": environment.prefix,
        "interpreter": environment.python,
        "lockfile": environment.lockfile,
        **environment.target.as_json(),
        "small_wheel": info.small_wheel,
        "project": info.project,
        "up_to_date": _is_up_to_date(info),
        "warning": info.lag,
        "import_paths": info.import_paths,
        "groups": info.groups,
        "other_groups": info.other_groups,
        "packages": [asdict(package) for package in info.packages],
    }


def _is_up_to_date(info: EnvironmentInfo) -> bool | None:
    """Return None if there is no project to compare the environment with."""
    if info.lag:
        return False
    return True if info.project else None


def _as_row(package: PackageInfo) -> tuple[str, str, str]:
    notes = []
    if package.by_hand:
        notes.append("installed by hand")
    elif package.groups:
        notes += [f"group {group}" for group in package.groups]
    elif package.requested:
        notes.append("you asked for it")
    if package.kind == "conda":
        notes.append("conda")
    if package.editable:
        notes.append(f"editable from {package.editable}")
    return package.name, package.version, ", ".join(notes)


def _summarize(info: EnvironmentInfo) -> list[tuple[str, str]]:
    environment = info.environment
    target = environment.target
    wheel_remark = f", from the {SMALL_DISTRIBUTION} wheel" if info.small_wheel else ""
    rows = [
        ("Name", environment.name),
        ("TensorFlow", f"{target.tensorflow}{wheel_remark}"),
        ("Python", str(target.python)),
        ("Device", _describe_device(target)),
        ("Folder", str(environment.prefix)),
        ("Interpreter", str(environment.python)),
    ]
    rows += [("Imports from", _describe_import_path(folder)) for folder in info.import_paths]
    if info.groups or info.other_groups:
        other_groups = [f"{group} (not installed)" for group in info.other_groups]
        rows.append(("Groups", ", ".join([*info.groups, *other_groups])))
    if info.project:
        rows += [("Project", str(info.project)), ("Up to date", "no" if info.lag else "yes")]
    elif environment.record.project:
        rows.append(("Project", f"{environment.record.project} (moved or deleted)"))
    else:
        rows.append(("Project", "none"))
    return rows


def _describe_import_path(folder: str) -> str:
    shown = make_printable(folder)
    return shown if Path(folder).is_dir() else f"{shown} (moved or deleted)"


def _describe_device(target: Target) -> str:
    if target.cuda:
        return f"GPU with CUDA {target.cuda} and cuDNN {target.cudnn}"
    return "GPU with Metal" if target.device == "gpu" else "CPU"
