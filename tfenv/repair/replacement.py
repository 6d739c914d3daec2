"""This module writes the `tfenv create` command that replaces an environment which has no small fix."""

from dataclasses import replace

from tfenv.diagnose.installation import Installation
from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import load_matrix
from tfenv.plan.planner import make_plan
from tfenv.repair.user_packages import find_user_packages
from tfenv.request import Request


def replacement_command(installation: Installation | None, host: Host, *, for_gpu: bool) -> list[str]:
    """Return the command that builds a new environment with the user's packages.

    `installation` is None if the old environment's Python does not start.
    """
    command = ["tfenv", "create"]
    if installation:
        command += _version_flags(installation, host, for_gpu=for_gpu)
    if for_gpu:
        command += ["--device", "gpu"]
    if installation:
        for line in find_user_packages(installation):
            command += ["--with", line]
    return command


def _version_flags(installation: Installation, host: Host, *, for_gpu: bool) -> list[str]:
    """Return the flags that keep the TensorFlow series and the Python, as far as the host can run them."""
    tensorflow = installation.tensorflow
    if tensorflow is None:
        return []
    series = f"{tensorflow.version.major}.{tensorflow.version.minor}"
    python = f"{installation.version.major}.{installation.version.minor}"
    request = Request(tensorflow=series, device="gpu" if for_gpu else "auto")
    if _can_plan(replace(request, python=python), host):
        return ["--tf", series, "--python", python]
    if _can_plan(request, host):
        return ["--tf", series]
    return []


def _can_plan(request: Request, host: Host) -> bool:
    try:
        make_plan(request, host, load_matrix())
    except BadRequest:
        return False
    return True
