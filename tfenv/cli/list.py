"""`tfenv list`."""

from tfenv import store
from tfenv.cli.options import Json
from tfenv.cli.output import emit_json, message, result, table


def command(json: Json = False) -> None:
    """List the environments that tfenv made, oldest first."""
    found = store.environments()
    ready = [environment for environment in found if environment.is_ready]
    unfinished = [environment for environment in found if environment not in ready]
    if json:
        emit_json({"environments": list(map(_as_json, ready)), "unfinished": list(map(_as_json, unfinished))})
        return
    if ready:
        result(
            table(("Name", "TensorFlow", "Python", "Device", "Back end", "Folder"), list(map(_row, ready)))
        )
    else:
        message("No environments yet. Make one with `tfenv create`.")
    for environment in unfinished:
        message(
            f"{environment.name} is unfinished: let its command end, run that again, or `tfenv remove` it."
        )


def _as_json(environment: store.Environment) -> dict[str, object]:
    place = {"name": environment.name, "prefix": environment.prefix, "interpreter": environment.python}
    return {**place, **environment.target.as_json()}


def _row(environment: store.Environment) -> list[str]:
    target = environment.target
    device = f"{target.device} (CUDA {target.cuda})" if target.cuda else target.device
    cells = (environment.name, target.tensorflow, target.python, device, target.backend, environment.prefix)
    return [str(cell) for cell in cells]
