"""This module runs `uv pip` on the environment that is being repaired."""

import re
from collections.abc import Sequence

from tfenv.diagnose.installation import Installation
from tfenv.errors import TfenvError
from tfenv.lock.tool_errors import explain_build, explain_network_failure
from tfenv.network.uv import run_uv
from tfenv.util.process import ChildResult

_FAILED = "uv could not make the change"
# The hint for each cause that lies on this machine. The first pattern that uv's message matches wins.
_LOCAL_CAUSES = {
    r"No space left|not enough space|quota exceeded": "The disk is full. Free some space, and try again.",
    r"Read-only file system": "The disk is read-only. Make a new environment with `tfenv create`.",
    r"used by another process|Access is denied|Text file busy|resource busy": (
        "Close the programs that use the environment, check that you may change its files, and try again."
    ),
    r"Permission denied|Operation not permitted": (
        "You may not change the file that is named above. Run this as its owner."
    ),
    r"network was disabled|connectivity is disabled": "The cache lacks a package. Leave `--offline` out.",
}
_NETWORK_FAILURE = re.compile(r"Failed to (fetch|download)|error sending request", re.IGNORECASE)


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
    """Raise an error that shows uv's own message and names its cause, unless uv succeeded."""
    if not result.returncode:
        return
    output = result.stderr.strip()
    for pattern, hint in _LOCAL_CAUSES.items():
        if re.search(pattern, output, re.IGNORECASE):
            raise TfenvError(_FAILED, context=output, hint=hint)
    if "Failed to build" in output:
        raise explain_build(_FAILED, output, "make a new environment with `tfenv create`.")
    if _NETWORK_FAILURE.search(output):
        raise explain_network_failure("the package index", output)
    raise TfenvError(_FAILED, context=output, hint="Fix the problem that uv names above, and try again.")
