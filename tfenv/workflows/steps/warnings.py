"""This module warns the user about a lock that installs, but is not what they would want."""

import re
from collections.abc import Callable
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.lock.cuda_contents import cpu_download_warning
from tfenv.lock.known_faults import fault_warning, known_faults
from tfenv.lock.model import Lock
from tfenv.lock.storage import backend_of
from tfenv.lock.update_advice import advice_for_environment
from tfenv.progress import Progress
from tfenv.store import Environment
from tfenv.workflows.steps.resolved_lock import ResolvedLock

# For each back end: a pattern for the file's name, and the warning to give if the name does not match.
_FILE_NAMES_THAT_OTHER_TOOLS_NEED = {
    "conda": (r".*-lock\.ya?ml", "micromamba reads a lock only if its name ends in -lock.yml."),
    "pip": (
        r"pylock(\.[^.]+)?\.toml",
        "uv and pip read a lock only if it is named pylock.toml or pylock.NAME.toml.",
    ),
}


def warn_of_known_faults(
    lock_label: str, resolved: ResolvedLock, make_advice: Callable[[], str], progress: Progress
) -> None:
    """Warn if today's data knows of a fault in the lock.

    `make_advice` returns the way to update it. That can take many plans, so it is called only for a fault.
    """
    faults = known_faults(resolved.platform_lock, resolved.lock.request)
    if faults:
        progress.warn(fault_warning(lock_label, faults, make_advice()))


def warn_of_faults_in_environment(environment: Environment, progress: Progress) -> None:
    """Warn if today's data knows of a fault in the lock that the environment was built from."""
    try:
        resolved = ResolvedLock.from_environment(environment)
    except BadRequest:
        return  # `verify` reports a lock that cannot be read

    def make_advice() -> str:
        return advice_for_environment(environment, resolved.lock)

    warn_of_known_faults(f"The lock of {environment.name}", resolved, make_advice, progress)


def warn_of_unused_cuda(lock: Lock, progress: Progress) -> None:
    """Warn if a lock for the CPU would download CUDA all the same, as it does with PyTorch on Linux."""
    for platform_lock in lock.platforms:
        warning = cpu_download_warning(platform_lock)
        if warning:
            progress.warn(warning)


def warn_about_lock_file(lock: Lock, path: Path, progress: Progress) -> None:
    """Warn if a new lock file holds CUDA that it does not use, or has a name that other tools refuse."""
    warn_of_unused_cuda(lock, progress)
    pattern, warning = _FILE_NAMES_THAT_OTHER_TOOLS_NEED[backend_of(lock)]
    if not re.fullmatch(pattern, path.name):
        progress.warn(warning)
