"""This module warns the user about a lock that installs, but is not what they would want."""

from collections.abc import Callable

from tfenv.errors import BadRequest
from tfenv.lock.cuda_contents import cpu_download_warning
from tfenv.lock.known_faults import fault_warning, known_faults
from tfenv.lock.model import Lock
from tfenv.lock.update_advice import advice_for_environment
from tfenv.progress import Progress
from tfenv.store import Environment
from tfenv.workflows.steps.resolved_lock import ResolvedLock


def warn_of_known_faults(
    lock_name: str, resolved: ResolvedLock, make_advice: Callable[[], str], progress: Progress
) -> None:
    """Warn if today's data knows of a fault in the lock.

    `make_advice` returns the way to update it. That can take many plans, so it is called only for a fault.
    """
    faults = known_faults(resolved.platform_lock, resolved.lock.request)
    if faults:
        progress.warn(fault_warning(lock_name, faults, make_advice()))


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
    for part in lock.platforms:
        warning = cpu_download_warning(part)
        if warning:
            progress.warn(warning)
