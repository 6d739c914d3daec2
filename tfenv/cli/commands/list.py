"""This module is the command `tfenv list`."""

import sys
from collections.abc import Sequence

from tfenv import store
from tfenv.cli import options, screen
from tfenv.cli.output import format_table, print_json, print_message, print_result
from tfenv.cli.wrapping import measure
from tfenv.store import Environment

_HEADER = ("Name", "TensorFlow", "Python", "Device", "Type")


def command(json: options.Json = False) -> None:
    """List the environments that tfenv made, oldest first."""
    environments = store.list_environments()
    ready = [environment for environment in environments if environment.is_ready]
    unfinished = [environment for environment in environments if environment not in ready]
    if json:
        print_json(
            {
                "environments": [_as_json(environment) for environment in ready],
                "unfinished": [_as_json(environment) for environment in unfinished],
            }
        )
        return

    if ready:
        print_result(_describe_environments(ready))
    else:
        print_message("No environments yet. Make one with `tfenv create`.")
    for environment in unfinished:
        print_message(
            f"{environment.name} is unfinished. Wait for the command that builds it, run that again, "
            f"or delete it with `tfenv remove {environment.name}`."
        )


def _as_json(environment: Environment) -> dict[str, object]:
    return {
        "name": environment.name,
        "prefix": environment.prefix,
        "interpreter": environment.python,
        **environment.target.as_json(),
        "project": store.find_linked_folder(environment.record),
    }


def _describe_environments(environments: Sequence[Environment]) -> str:
    """Return a table. If the terminal is too narrow for it, the paths go below each row."""
    rows = []
    for environment in environments:
        rows.append([*_as_row(environment), _describe_project(environment), str(environment.prefix)])
    table = format_table((*_HEADER, "Project", "Folder"), rows)
    width = screen.find_width(sys.stdout)
    if width is None or all(measure(line) <= width for line in table.splitlines()):
        return table

    header, *short_rows = format_table(_HEADER, [_as_row(each) for each in environments]).splitlines()
    lines = [header]
    for environment, short_row in zip(environments, short_rows, strict=True):
        lines.append(short_row)
        if environment.record.project:
            lines.append(f"  project: {_describe_project(environment)}")
        lines.append(f"  folder:  {environment.prefix}")
    return "\n".join(lines)


def _as_row(environment: Environment) -> list[str]:
    target = environment.target
    device = f"{target.device} (CUDA {target.cuda})" if target.cuda else target.device
    return [environment.name, str(target.tensorflow), str(target.python), device, target.backend]


def _describe_project(environment: Environment) -> str:
    record = environment.record
    if record.project is None:
        return "-"
    return record.project if store.find_linked_folder(record) else f"{record.project} (moved or deleted)"
