"""This module puts a new environment into a folder, so that a failure or a kill loses nothing.

The caller needs `store.exclusive_access` to the environment throughout.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tfenv.editors.registration import register_environment
from tfenv.install.in_use import check_not_in_use
from tfenv.install.installer import install
from tfenv.install.space import check_space
from tfenv.install.windows_paths import check_windows_prefix
from tfenv.lock.storage import lock_name
from tfenv.progress import Progress
from tfenv.store import (
    Environment,
    EnvironmentRecord,
    claim_folder,
    delete_environment,
    replace_environment,
    write_together,
)
from tfenv.util.files import write_atomically
from tfenv.wiring.wire import wire
from tfenv.workflows.steps.resolved_lock import ResolvedLock


def make_record(
    resolved: ResolvedLock, *, name: str, project: str | None, made_folder: bool
) -> EnvironmentRecord:
    """Return what an environment that is built from this lock records about itself."""
    return EnvironmentRecord(
        name=name,
        target=resolved.target,
        lock_name=lock_name(resolved.target.backend),
        cpu_requested=resolved.lock.request.device == "cpu",
        project=project,
        base_digest=resolved.base_digest,
        added_packages=resolved.added_packages,
        made_folder=made_folder,
    )


def check_space_and_path_length(resolved: ResolvedLock, prefix: Path) -> None:
    """Refuse, before any download, a folder whose path is too long or whose disk is too full."""
    check_windows_prefix(resolved.platform_lock, prefix)
    check_space(resolved.platform_lock, prefix)


@contextmanager
def new_environment(prefix: Path, record: EnvironmentRecord, resolved: ResolvedLock) -> Iterator[Environment]:
    """Claim an empty folder for the block to install into.

    When the block ends, the environment is marked as ready, and editors can find it. If the block fails,
    the folder is deleted.
    """
    environment = Environment(prefix)
    with claim_folder(environment, record):
        write_atomically(environment.lockfile, resolved.text)
        yield environment
    register_environment(environment)


@contextmanager
def making_room(old: Environment | None, project_files: Mapping[Path, str]) -> Iterator[None]:
    """Empty the old environment's folder for the block to build in, and write the project's new files.

    A working environment is only moved aside. If the block fails, it comes back and the project's files
    stay as they were. A missing or unfinished one has nothing to go back to.
    """
    if old and old.is_ready:
        check_not_in_use(old.prefix)
        with replace_environment(old, project_files):
            yield
    else:
        if old:
            delete_environment(old)
        write_together(project_files)
        yield


def rebuild_environment(
    old: Environment,
    resolved: ResolvedLock,
    progress: Progress,
    *,
    project_files: Mapping[Path, str] | None = None,
    offline: bool = False,
) -> Environment:
    """Build an environment again from this lock, under the same name, and return the new one.

    The environment and the `project_files` change together, or not at all.
    """
    prefix = old.prefix
    record = make_record(
        resolved, name=old.name, project=old.record.project, made_folder=old.record.made_folder
    )
    check_space_and_path_length(resolved, prefix)
    check_not_in_use(prefix)
    with (
        replace_environment(old, project_files or {}),
        new_environment(prefix, record, resolved) as environment,
    ):
        install(resolved.platform_lock, prefix, progress, offline=offline)
        wire(prefix, resolved.target)
    return environment
