"""This module runs `uv pip` on the environment that is being repaired."""

from collections.abc import Sequence

from tfenv.diagnose.installation import Installation
from tfenv.errors import TfenvError
from tfenv.network.uv import run_uv
from tfenv.util.process import ChildResult


def run_uv_pip(
    installation: Installation,
    subcommand: str,
    arguments: Sequence[str],
    *,
    offline: bool,
    stdin: str | None = None,
) -> ChildResult:
    """Run a subcommand such as `install`, and return its result even if it failed."""
    command = ["pip", subcommand, "--python", str(installation.python)]
    if offline:
        command.append("--offline")
    return run_uv([*command, *arguments], input=stdin)


def raise_if_failed(result: ChildResult) -> None:
    """Raise an error that shows uv's own message, unless uv succeeded."""
    if result.returncode:
        raise TfenvError(
            "uv could not make the change",
            context=result.stderr.strip(),
            hint="Check the network, close the programs that use the environment, and try again.",
        )
