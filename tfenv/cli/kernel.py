"""`tfenv kernel`."""

from typing import Annotated

import typer

from tfenv.cli.options import EnvironmentName, Json, chosen_environment
from tfenv.cli.output import ConsoleProgress, emit_json, result
from tfenv.editors import kernels
from tfenv.editors.registration import editor_packages
from tfenv.install.inventory import installed_packages
from tfenv.store import Environment
from tfenv.util.process import quote_command


def command(
    name: EnvironmentName = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Take the kernel away, and keep the environment.")
    ] = False,
    json: Json = False,
) -> None:
    """Register an environment as a Jupyter kernel, adding ipykernel to its lock if it has none.

    Jupyter itself may live anywhere: the kernel needs no activation.
    """
    environment = chosen_environment(name, ready=not remove)
    if remove:
        _remove(environment, json=json)
        return
    if all(package != "ipykernel" for _, package in installed_packages(environment.prefix)):
        from tfenv.workflows.build import add_packages  # the solvers are slow to import

        add_packages(environment, editor_packages(jupyter=True, spyder=False), ConsoleProgress())
    spec = kernels.write_kernel(environment)
    if json:
        emit_json(
            {
                "kernel": spec.name,
                "display_name": spec.display_name,
                "directory": spec.directory,
                "interpreter": environment.python,
            }
        )
    else:
        result(f'In Jupyter or VS Code, choose the kernel "{spec.display_name}".')
        result(f"To prove it, run `{quote_command(['tfenv', 'verify', '--kernel', spec.name])}`.")


def _remove(environment: Environment, *, json: bool) -> None:
    removed = kernels.remove_kernels(environment.prefix)
    if json:
        emit_json({"removed": removed})
    else:
        result(f"Removed the kernel {', '.join(removed)}" if removed else f"{environment.name} has no kernel")
