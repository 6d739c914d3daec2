"""This module compares a project's file with its lock, and its lock with an environment."""

from tfenv.project.model import Project
from tfenv.store import Environment
from tfenv.workflows.steps.cpu_form import make_cpu_request
from tfenv.workflows.steps.current_locks import choose_lock, select_current_locks
from tfenv.workflows.steps.lock_files import read_locks_in
from tfenv.workflows.steps.resolved_lock import ResolvedLock, compute_digest


def find_project_change(environment: Environment, project: Project) -> str | None:
    """Return what has changed since the environment was built, as a part of a sentence, or else None.

    Only the contents count, so a file's time, its comments and its line ends make no difference.
    """
    record = environment.record
    locks = read_locks_in(project.directory)
    path = choose_lock(locks, any_platform=record.is_cpu_form)
    if path is None:
        return None if _was_built_for(environment, project) else f"{project.path.name} has changed"

    current_locks = select_current_locks(locks, project.request)
    for lock in current_locks.values():
        if compute_digest(lock, record.groups) == record.base_digest:
            return None
    current_path = choose_lock(current_locks, any_platform=record.is_cpu_form)
    if current_path:
        return f"{current_path.name} has changed"

    locked_fingerprints = {local.path: local.fingerprint for local in locks[path].request.local_packages}
    for local in project.request.local_packages:
        if locked_fingerprints.get(local.path, local.fingerprint) != local.fingerprint:
            return f"the requirements of {local.name or local.path} have changed"
    return f"{project.path.name} has changed"


def _was_built_for(environment: Environment, project: Project) -> bool:
    """Compare the project with the environment's own lock. This serves if the project has no lock here."""
    own = ResolvedLock.from_environment(environment)
    requests = [project.request, make_cpu_request(project.request)] if own.is_cpu_form else [project.request]
    own_locks = {environment.lockfile: own.lock}
    return any(select_current_locks(own_locks, own.added.add_to(request)) for request in requests)
