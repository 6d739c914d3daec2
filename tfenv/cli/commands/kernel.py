"""This module is the command `tfenv kernel`."""

from typing import Annotated

import typer

from tfenv.cli import options
from tfenv.cli.output import print_json, print_result
from tfenv.cli.terminal import Terminal
from tfenv.editors.kernels import remove_kernels
from tfenv.store import Environment
from tfenv.util.process import quote_command
from tfenv.workflows.kernel import register_kernel
from tfenv.workflows.steps.environments import choose_environment
from tfenv.workflows.steps.projects import using_current_project


def command(
    name: options.EnvironmentName = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Remove the kernel, and keep the environment.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Make an environment a Jupyter kernel. This installs ipykernel if it is missing.

    Any Jupyter on this machine can then use it. You do not need to activate the environment.
    """
    terminal = Terminal(as_json=json)
    with using_current_project(ignore=name is not None):
        environment = choose_environment(name, terminal, must_be_ready=not remove)
        if remove:
            _remove(environment, as_json=json)
        else:
            _register(environment, terminal, as_json=json)


def _register(environment: Environment, terminal: Terminal, *, as_json: bool) -> None:
    kernel = register_kernel(environment, terminal)
    if as_json:
        print_json(
            {
                "kernel": kernel.name,
                "display_name": kernel.display_name,
                "directory": kernel.directory,
                "interpreter": environment.python,
            }
        )
    else:
        verify_command = quote_command(["tfenv", "verify", "--kernel", kernel.name])
        print_result(f'In Jupyter or VS Code, choose the kernel "{kernel.display_name}".')
        print_result(f"To test it, run `{verify_command}`.")


def _remove(environment: Environment, *, as_json: bool) -> None:
    removed_names = remove_kernels(environment.prefix)
    if as_json:
        print_json({"removed": removed_names})
    elif removed_names:
        print_result(f"Removed the kernel {', '.join(removed_names)}.")
    else:
        print_result(f"{environment.name} has no kernel.")
