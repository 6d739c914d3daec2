"""This module does the job of `tfenv lock`: it writes locks for any platforms, from any machine."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.lock.changes import describe_changes
from tfenv.lock.known_faults import faults_of_lock
from tfenv.lock.merge_conflicts import read_conflicted_lock
from tfenv.lock.model import Lock
from tfenv.lock.relocking import lock_again
from tfenv.lock.staleness import describe_staleness
from tfenv.lock.storage import ConflictedLock, read_lock, write_lock
from tfenv.progress import Progress
from tfenv.project.file import read_project
from tfenv.project.local_packages import format_folder
from tfenv.project.model import Project
from tfenv.request import Request
from tfenv.store import exclusive_project_access
from tfenv.util.requirement_lines import normalize_name
from tfenv.workflows.steps.lock_files import LockDestination
from tfenv.workflows.steps.requests import RequestOptions, build_request
from tfenv.workflows.steps.team_locks import Upgrade, describe_unused_locks, keep_chosen_format, make_locks
from tfenv.workflows.steps.version_limits import explain_what_holds


@dataclass(frozen=True, kw_only=True)
class LockOptions:
    """These options say where and how to write the locks. Each is a flag of `tfenv lock`."""

    output: str | None = None  # a file or a folder
    upgrade: Upgrade = False
    force: bool = False  # replace a file that is damaged, or that another tool wrote


@dataclass(frozen=True)
class WrittenLock:
    """This is one lock file after `lock` has run."""

    path: Path
    lock: Lock
    previous: Lock | None  # what the file held before
    had_conflict: bool = False  # git could not merge it, so `previous` is what could be saved from it

    @property
    def changes(self) -> list[str]:
        """A line for each package that was added, removed or changed. A new file has none."""
        return describe_changes(self.previous, self.lock) if self.previous else []

    @property
    def fixed_faults(self) -> list[str]:
        """The known faults that the previous lock had, if the new one is free of them."""
        if self.previous is None or faults_of_lock(self.lock):
            return []
        return faults_of_lock(self.previous)


def write_locks(
    asked: RequestOptions, project: Project | None, options: LockOptions, progress: Progress
) -> list[WrittenLock]:
    """Plan and solve every platform of the request, and write a lock for each back end that they need."""
    with ExitStack() as stack:
        if project:
            # Every command that edits a project takes the same file lock, so none undoes another's work.
            stack.enter_context(exclusive_project_access(project.path, progress))
            project = read_project(project.path)  # another run may have changed it while this one waited

        destination, old_locks = _read_old_locks(
            choose_destination(options.output, project), project, options
        )
        if destination.conflicted and not (old_locks or project) and asked == RequestOptions():
            raise _unreadable_conflict_error(destination.conflicted[0])
        request = build_lock_request(asked, project, destination, old_locks, progress, check_pins_online=True)
        if request.local_packages:  # a path such as `../lab` leads nowhere from a folder that is missing
            destination.directory.mkdir(parents=True, exist_ok=True)
        locks = make_locks(
            request,
            destination,
            list(old_locks.values()),
            progress,
            upgrade=options.upgrade,
            force=options.force,
        )
        for path, lock in locks.items():
            write_lock(lock, path, overwrite=options.force or path in destination.conflicted)

    if project:
        for warning in describe_unused_locks(old_locks, locks.keys(), request):
            progress.warn(warning)
    if project and not options.output:
        _warn_if_options_differ(project, list(locks.values()), progress)
    for path in set(destination.conflicted) - set(locks):
        progress.warn(f"{path.name} still has a merge conflict. It is no longer used, so delete it.")
    _explain_limits(options.upgrade, request, old_locks, locks, project, progress)
    return [
        WrittenLock(path, lock, old_locks.get(path), had_conflict=path in destination.conflicted)
        for path, lock in locks.items()
    ]


def update_lock_file(path: Path, progress: Progress) -> WrittenLock:
    """Lock the request that a file holds again, with today's data, and write it back."""
    had_conflict = False
    try:
        previous = read_lock(path)
    except ConflictedLock:
        sides = read_conflicted_lock(path)
        if not sides:
            raise _unreadable_conflict_error(path) from None
        previous, had_conflict = sides[0], True
    lock = lock_again(previous, progress, project_dir=path.parent)
    write_lock(lock, path, overwrite=had_conflict)
    return WrittenLock(path, lock, previous, had_conflict)


def choose_destination(output: str | None, project: Project | None) -> LockDestination:
    """Return where the locks go: to `output`, or else the project's folder, or else the working folder."""
    if output is not None:
        return LockDestination.from_output(output)
    return LockDestination(project.directory if project else Path.cwd())


def build_lock_request(
    asked: RequestOptions,
    project: Project | None,
    destination: LockDestination,
    old_locks: Mapping[Path, Lock],
    progress: Progress,
    *,
    check_pins_online: bool = False,
) -> Request:
    """Return the request to lock. What the user left unsaid comes from the locks that are there already."""
    locked_requests = [lock.request for lock in old_locks.values()]
    request = build_request(
        asked, project, progress, locked_requests=locked_requests, check_pins_online=check_pins_online
    ).request
    if project is None and request == Request() and locked_requests:
        # With no project and no options, `tfenv lock` repeats the request of the existing lock.
        request = locked_requests[0]
    if project and destination.directory != project.directory:
        request = _with_folders_seen_from(destination.directory, request, project)
    if project or destination.file:
        return keep_chosen_format(request, old_locks)
    return request


def _read_old_locks(
    destination: LockDestination, project: Project | None, options: LockOptions
) -> tuple[LockDestination, dict[Path, Lock]]:
    """Return the destination with its merge conflicts noted, and what can be read of its locks."""
    try:
        old_locks = destination.read_existing(force=options.force)
    except ConflictedLock as conflict:
        destination = replace(destination, conflicted=(*destination.conflicted, conflict.path))
        destination, old_locks = _read_old_locks(destination, project, options)  # the other file may be next
        sides = read_conflicted_lock(conflict.path, project.request if project else None)
        if sides:
            old_locks[conflict.path] = sides[0]
    return destination, old_locks


def _unreadable_conflict_error(path: Path) -> BadRequest:
    return BadRequest(
        f"{path} has a merge conflict, and tfenv cannot read what it was made for",
        hint="Keep the whole file of one side. Then run the same command again.",
    )


def _with_folders_seen_from(lock_dir: Path, request: Request, project: Project) -> Request:
    """Respell the local folders for a lock in another place. Every tool reads them from the lock's folder."""
    local_packages = [
        replace(local, path=format_folder(project.directory / local.path, lock_dir))
        for local in request.local_packages
    ]
    return replace(request, local_packages=tuple(local_packages))


def _explain_limits(
    upgrade: Upgrade,
    request: Request,
    old_locks: Mapping[Path, Lock],
    new_locks: Mapping[Path, Lock],
    project: Project | None,
    progress: Progress,
) -> None:
    """Say what kept each package that `--upgrade` names from a newer version."""
    if isinstance(upgrade, bool):
        return
    label = project.path.name if project else "the lock"
    for name in map(normalize_name, upgrade):
        explanation = explain_what_holds(
            name, request, list(old_locks.values()), list(new_locks.values()), label=label
        )
        if explanation:
            progress.note(explanation)


def _warn_if_options_differ(project: Project, locks: Sequence[Lock], progress: Progress) -> None:
    if any(describe_staleness(lock, project.request) for lock in locks):
        name = project.path.name
        progress.warn(
            f"Your options differ from {name}, so `tfenv create` will replace this lock. "
            f"To keep them, write them in {name}."
        )
