"""This module puts a new environment into a folder, so that a failure or a kill loses nothing.

The caller needs `store.exclusive_access` to the environment throughout.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tfenv import store
from tfenv.editors.registration import refresh_registration, register_environment
from tfenv.errors import BadRequest
from tfenv.install.cache_filling import fill_cache
from tfenv.install.in_use import check_not_in_use
from tfenv.install.installer import install
from tfenv.install.local_packages import check_local_folders
from tfenv.install.prefix_checks import check_prefix_characters, check_prefix_is_visible
from tfenv.install.space import check_space
from tfenv.install.windows_paths import check_windows_prefix
from tfenv.lock.storage import lock_name
from tfenv.progress import Progress
from tfenv.store import (
    Environment,
    EnvironmentRecord,
    ProjectCode,
    claim_folder,
    delete_environment,
    replace_environment,
    write_together,
)
from tfenv.store.runnable import check_programs_may_run
from tfenv.util.files import write_atomically
from tfenv.wiring.add_on_variables import write_add_on_variables
from tfenv.wiring.project_paths import write_project_paths
from tfenv.wiring.wire import wire
from tfenv.workflows.steps.resolved_lock import ResolvedLock
from tfenv.workflows.steps.user_edits import carry_edits_over


def make_record(
    resolved: ResolvedLock,
    prefix: Path,
    *,
    name: str,
    project: Path | None,
    made_folder: bool,
    project_code: ProjectCode | None = None,
) -> EnvironmentRecord:
    """Return what an environment that is built from this lock records about itself.

    The folder of its `project` gets a marker, so that the environment can follow it. `project_code` is
    what `create --from` read.
    """
    project = store.real_path(project) if project else None
    record = EnvironmentRecord(
        name=name,
        target=resolved.target,
        lock_name=lock_name(resolved.target.backend),
        project=str(project) if project else None,
        project_link=store.link_to_project(project) if project else None,
        built_inside_project=project is not None and prefix.is_relative_to(project),
        made_folder=made_folder,
        project_code=project_code,
    )
    return _update_record(record, resolved)


def check_can_install(resolved: ResolvedLock, prefix: Path, progress: Progress) -> None:
    """Refuse, before any download, a path that cannot work, a full disk, or a local folder that is gone."""
    platform_lock = resolved.platform_lock
    check_local_folders(platform_lock, resolved.project_dir)
    check_prefix_characters(platform_lock, prefix)
    check_windows_prefix(platform_lock, prefix)
    check_prefix_is_visible(prefix)
    check_programs_may_run(prefix)
    with progress.step("Checking the free disk space"):
        check_space(platform_lock, prefix)


def install_lock(resolved: ResolvedLock, prefix: Path, progress: Progress, *, offline: bool) -> None:
    """Download the lock's packages into the cache, and link them into the folder."""
    install(resolved.platform_lock, prefix, progress, offline=offline, project_dir=resolved.project_dir)


def wire_lock(resolved: ResolvedLock, prefix: Path) -> None:
    """Make the environment's Python find its own CUDA and conda programs, with no activation."""
    request = resolved.lock.request
    wire(prefix, resolved.target, with_conda_packages=bool(request.conda_packages))
    asked_lines = [*request.packages, *(line for group in request.groups for line in group.packages)]
    installed = {package.name for package in resolved.platform_lock.python_packages}
    write_add_on_variables(prefix, resolved.target, asked_lines, installed)


@contextmanager
def new_environment(
    prefix: Path,
    record: EnvironmentRecord,
    resolved: ResolvedLock,
    progress: Progress,
    *,
    discard_edits: bool = False,
) -> Iterator[Environment]:
    """Claim an empty folder for the block to install into.

    When the block ends, the environment can import its project's code, is marked as ready, and editors can
    find it. If the block fails, the folder is deleted.

    It also gets the user's edits from the environment that it replaces, unless `discard_edits` is true.
    """
    environment = Environment(prefix)
    with claim_folder(environment, record, progress):
        write_atomically(environment.lockfile, resolved.text)
        yield environment
        if record.project_code:
            write_project_paths(prefix, record.target, record.project_code.import_paths)
    carry_edits_over(environment, resolved, progress, discard_edits=discard_edits)
    register_environment(environment)


@contextmanager
def making_room(
    old: Environment | None,
    resolved: ResolvedLock,
    project_files: Mapping[Path, str],
    progress: Progress,
    *,
    offline: bool,
    before_replacing: Callable[[], None] | None,
) -> Iterator[None]:
    """Empty the old environment's folder for the block to build in, and write the project's new files.

    A working environment is only moved aside. If the block fails, it comes back and the project's files
    stay as they were. A missing or unfinished one has nothing to go back to.
    """
    if old and old.is_ready:
        with _replacing(
            old, resolved, project_files, progress, offline=offline, before_replacing=before_replacing
        ):
            yield
    else:
        if old:
            check_not_in_use(old.prefix)
            with progress.step("Deleting the unfinished environment"):
                delete_environment(old, progress)
        write_together(project_files)
        yield


def rebuild_environment(
    old: Environment,
    resolved: ResolvedLock,
    progress: Progress,
    *,
    project_files: Mapping[Path, str] | None = None,
    offline: bool = False,
    before_replacing: Callable[[], None] | None = None,
    check: Callable[[Environment], None] | None = None,
    discard_edits: bool = False,
) -> Environment:
    """Build an environment again from this lock, under the same name, and return the new one.

    The environment and the `project_files` change together, or not at all. `before_replacing` is called
    after the download, while the old environment is still in place. `check` is called with the new one, and
    an error from it brings the old one back. With `discard_edits`, the user's edits are undone.
    """
    prefix = old.prefix
    record = replace(_update_record(old.record, resolved), was_moved=False)
    _check_project_is_there(record)
    check_can_install(resolved, prefix, progress)
    with _replacing(
        old, resolved, project_files or {}, progress, offline=offline, before_replacing=before_replacing
    ):
        with new_environment(prefix, record, resolved, progress, discard_edits=discard_edits) as environment:
            install_lock(resolved, prefix, progress, offline=offline)
            wire_lock(resolved, prefix)
        if check:
            check(environment)
    return environment


def needs_rebuild(old: Environment, resolved: ResolvedLock) -> bool:
    """Tell whether this lock would install anything else than the environment's own lock did."""
    try:
        installed = ResolvedLock.from_environment(old)
    except BadRequest:
        return True
    if old.has_moved or old.record.local_base != resolved.local_base:
        return True
    return _describe_contents(installed) != _describe_contents(resolved)


def keep_environment(
    old: Environment, resolved: ResolvedLock, project_files: Mapping[Path, str] | None = None
) -> Environment:
    """Give an environment a lock for which it needs no rebuild, and write the project's files with it."""
    record = _update_record(old.record, resolved)
    environment_files = {old.lockfile: resolved.text, old.record_file: record.render()}
    write_together(project_files or {}, environment_files=environment_files)
    return Environment(old.prefix)


@contextmanager
def _replacing(
    old: Environment,
    resolved: ResolvedLock,
    project_files: Mapping[Path, str],
    progress: Progress,
    *,
    offline: bool,
    before_replacing: Callable[[], None] | None,
) -> Iterator[None]:
    """Bring the lock's packages into the cache, and only then move the old environment aside for the block.

    So the old environment works during the download, and the block has only to link the packages.
    `before_replacing` is the last chance to look at what the user did to it meanwhile.
    """
    moved_from = old.moved_from
    check_not_in_use(old.prefix)
    with fill_cache(resolved.platform_lock, progress, offline=offline):
        if before_replacing:
            before_replacing()
        check_not_in_use(old.prefix)  # a program may have started during the download
        with replace_environment(old, project_files, progress):
            yield
    refresh_registration(Environment(old.prefix), moved_from=moved_from)


def _check_project_is_there(record: EnvironmentRecord) -> None:
    """Refuse to install a project's own code from a path that another folder may have taken."""
    if record.project and record.local_base and store.find_linked_folder(record) is None:
        raise BadRequest(
            f"{record.name} needs the code of its project, which is no longer in {record.project}",
            hint="Run the same command in the project's new folder.",
        )


def _update_record(record: EnvironmentRecord, resolved: ResolvedLock) -> EnvironmentRecord:
    """Return the record with the facts of this lock."""
    return replace(
        record,
        target=resolved.target,
        lock_name=lock_name(resolved.target.backend),
        cpu_requested=resolved.lock.request.device == "cpu" or resolved.is_cpu_form,
        is_cpu_form=resolved.is_cpu_form,
        base_digest=resolved.base_digest,
        groups=resolved.groups,
        added_packages=resolved.added.packages,
        added_conda_packages=resolved.added.conda_packages,
        added_local_packages=resolved.added.local_packages,
        local_base=resolved.local_base,
    )


def _describe_contents(resolved: ResolvedLock) -> tuple[object, ...]:
    """Return everything in a lock that decides which files an environment holds."""
    locked = resolved.platform_lock
    files = {(package.qualified_name, package.sha256, package.commit) for package in locked.packages_to_fetch}
    has_conda_packages = bool(resolved.lock.request.conda_packages)  # they change the wiring
    return locked.target, files, locked.constraints, locked.local_packages, has_conda_packages
