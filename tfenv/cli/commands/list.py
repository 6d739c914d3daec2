"""This module is the command `tfenv list`."""

from tfenv import store
from tfenv.cli import options
from tfenv.cli.output import format_table, print_json, print_message, print_result
from tfenv.store import Environment

_HEADER = ("Name", "TensorFlow", "Python", "Device", "Back end", "Folder")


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
        print_result(format_table(_HEADER, [_as_row(environment) for environment in ready]))
    else:
        print_message("No environments yet. Make one with `tfenv create`.")
    for environment in unfinished:
        print_message(
            f"{environment.name} is unfinished: let its command end, run that again, or `tfenv remove` it."
        )


def _as_json(environment: Environment) -> dict[str, object]:
    return {
        "name": environment.name,
        "prefix": environment.prefix,
        "interpreter": environment.python,
        **environment.target.as_json(),
    }


def _as_row(environment: Environment) -> list[str]:
    target = environment.target
    device = f"{target.device} (CUDA {target.cuda})" if target.cuda else target.device
    cells = (environment.name, target.tensorflow, target.python, device, target.backend, environment.prefix)
    return [str(cell) for cell in cells]
