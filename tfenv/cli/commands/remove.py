"""This module is the command `tfenv remove`."""

from typing import Annotated

import typer

from tfenv.cli import options
from tfenv.cli.completion import complete_environment
from tfenv.cli.output import print_json, print_message, print_result
from tfenv.cli.terminal import Terminal
from tfenv.progress import format_size
from tfenv.workflows.remove import remove_environment


def command(
    name: Annotated[
        str, typer.Argument(metavar="NAME|DIR", show_default=False, autocompletion=complete_environment)
    ],
    yes: options.Yes = False,
    json: options.Json = False,
) -> None:
    """Delete an environment that tfenv made. tfenv asks first if you added or changed anything in it.

    To remove a package, use `tfenv uninstall`.
    """
    removed = remove_environment(name, Terminal(as_json=json, yes=yes))
    unused_bytes = removed.unused_cache_bytes
    if json:
        print_json({"name": removed.name, "prefix": removed.prefix, "unused_cache_bytes": unused_bytes})
        return
    print_result(f"Removed {removed.name} from {removed.prefix}")
    if unused_bytes:
        print_message(
            f"The cache holds {format_size(unused_bytes)} that no environment uses. "
            "`tfenv cache clean --unused` would free it."
        )
