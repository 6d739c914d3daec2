"""The `tfenv create` command that replaces an environment, with the user's own packages."""

import json
from contextlib import suppress

from packaging.utils import canonicalize_name

from tfenv.diagnose.dependencies import closure
from tfenv.diagnose.installed import Distribution, Installation, is_tensorflow
from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import load_matrix
from tfenv.plan.planner import make_plan
from tfenv.request import Request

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
