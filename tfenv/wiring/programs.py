"""Lets an unactivated environment find its own programs, for the releases that run one."""

from tfenv.platforms import system_of
from tfenv.target import Target
from tfenv.wiring.recipe import needs_programs_on_path

_PTH = (
    "# Written by tfenv: this environment's programs, with no activation. TFENV_NO_WIRING=1 turns it off.\n"
    'import os, sys; first = os.path.join(sys.prefix, "{folder}") + os.pathsep; '
    'path = os.environ.get("PATH", os.defpath); wired = os.environ.get("TFENV_NO_WIRING", "") in ("", "0"); '
    "wired and not path.startswith(first) and os.environ.update(PATH=first + path)\n"
)


def program_wiring(target: Target) -> dict[str, bytes]:
    """Return the files for site-packages, if this release needs any."""
    if not needs_programs_on_path(target.tensorflow):
        return {}
    folder = "Scripts" if system_of(target.platform) == "win" else "bin"
    return {"_tfenv_programs.pth": _PTH.format(folder=folder).encode()}
