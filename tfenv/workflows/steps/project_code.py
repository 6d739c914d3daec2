"""This module keeps an environment's knowledge of the project that `create --from` read."""

from dataclasses import replace

from tfenv.progress import Progress
from tfenv.store import Environment, ProjectCode, exclusive_access
from tfenv.util.files import write_atomically
from tfenv.wiring.project_paths import write_project_paths
from tfenv.workflows.steps.resolved_lock import ResolvedLock


def set_project_code(
    environment: Environment, project_code: ProjectCode | None, progress: Progress | None = None
) -> Environment:
    """Give a finished environment this project's code with no rebuild, and return the environment.

    Nothing is written if it has that code already.
    """
    if environment.record.project_code == project_code:
        return environment
    with exclusive_access(environment, progress or Progress()):
        # Another run may have changed the record meanwhile.
        record = replace(Environment(environment.prefix).record, project_code=project_code)
        folders = project_code.import_paths if project_code else ()
        write_project_paths(environment.prefix, record.target, folders)
        write_atomically(environment.record_file, record.render())
    return Environment(environment.prefix)


def inherit_project_code(old: Environment | None, resolved: ResolvedLock) -> ProjectCode | None:
    """Return the code that an environment keeps when `create` replaces it, and reads no project.

    If the user asks for other packages now, the project's imports are no longer a part of the test.
    """
    if old is None or old.record.project_code is None:
        return None
    if old.record.base_digest == resolved.base_digest:
        return old.record.project_code
    return replace(old.record.project_code, imports=())
