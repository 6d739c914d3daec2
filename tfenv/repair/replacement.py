"""The user's own packages in an environment, and the `tfenv create` command that replaces it with them."""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from packaging.utils import canonicalize_name

from tfenv.diagnose.installed import CannotStart, Distribution, Installation, inspect, is_tensorflow
from tfenv.diagnose.verify.dependencies import closure
from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import load_matrix
from tfenv.matrix.cuda_packages import cuda_generation
from tfenv.plan.planner import make_plan
from tfenv.request import Request

_SECONDS_TO_START = 60
_TOOLS = frozenset({"pip", "setuptools", "wheel", "pkg-resources", "conda", "mamba", "uv"})


def create_command(installation: Installation | None, host: Host, *, for_gpu: bool) -> list[str]:
    """It keeps the release and the Python if this machine can run them, and else lets the plan choose."""
    tensorflow = installation and installation.tensorflow
    series = f"{tensorflow.version.major}.{tensorflow.version.minor}" if tensorflow else None
    python = f"{installation.version.major}.{installation.version.minor}" if installation else None
    words = ["tfenv", "create"]
    for release, interpreter in ((series, python), (series, None)) if series else ():
        with suppress(BadRequest):
            make_plan(Request(release, interpreter, "gpu" if for_gpu else "auto"), host, load_matrix())
            words += ["--tf", series or "", *(["--python", interpreter] if interpreter else [])]
            break
    words += ["--device", "gpu"] if for_gpu else []
    return words + [
        word for line in (users_packages(installation) if installation else ()) for word in ("--with", line)
    ]


def users_packages(installation: Installation) -> list[str]:
    """Those that nothing else asked for. They go unpinned: their versions were chosen for a broken stack."""
    if installation.kind == "system":  # the rest belong to the operating system
        own = [it for it in installation.distributions if it.read("INSTALLER").strip() in ("pip", "uv")]
    else:
        own = [it for it in installation.distributions if installation.holds(it.folder)]
    stack = closure(installation, installation.tensorflows)
    others = [
        it
        for it in own
        if it.name not in stack | _TOOLS
        and not is_tensorflow(it.name)
        and not it.name.startswith(("nvidia-", "conda-"))
    ]
    needed = {
        canonicalize_name(wanted.name) for it in others for wanted in it.requirements(installation.version)
    }
    return sorted({line for it in others if it.name not in needed and (line := _requirement_line(it))})


def unlocked_packages(python: Path, locked_names: Collection[str]) -> list[str]:
    """Return a pinned line for each package that the user installed by hand and that a lock can name."""
    try:
        installation = inspect(python, timeout=_SECONDS_TO_START)
    except CannotStart:
        return []
    added = [
        it
        for it in installation.distributions
        if installation.holds(it.folder) and it.name not in locked_names and not cuda_generation(it.name)
    ]
    needed = {
        canonicalize_name(wanted.name) for it in added for wanted in it.requirements(installation.version)
    }
    lines = []
    for distribution in added:
        # The solver brings back those that another package needs.
        if distribution.name not in needed and (line := _requirement_line(distribution)):
            lines.append(line if " @ " in line else f"{line}=={distribution.version}")
    return sorted(set(lines))


def _requirement_line(distribution: Distribution) -> str | None:
    """None for a local project, which no index has."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        origin = json.loads(distribution.read("direct_url.json"))
        if origin.get("vcs_info", {}).get("vcs") == "git":
            return f"{distribution.name} @ git+{origin['url']}@{origin['vcs_info']['commit_id']}"
        # conda builds each package from a local folder, and that record stays.
        if "dir_info" in origin and distribution.read("INSTALLER").strip() != "conda":
            return None
    return distribution.name
