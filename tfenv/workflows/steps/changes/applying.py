"""This module carries out a `Change`: a project's file, its locks and its environment, all or nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfenv.progress import Progress
from tfenv.store import Environment, write_together
from tfenv.workflows.steps.building import keep_environment, needs_rebuild, rebuild_environment
from tfenv.workflows.steps.changes.scope import Change
from tfenv.workflows.steps.lock_changes import describe_changes_in_all, show_changes
from tfenv.workflows.steps.user_additions import ask_before_rebuilding
from tfenv.workflows.steps.warnings import warn_of_unused_cuda
from tfenv.workflows.user_interface import UserInterface


@dataclass(frozen=True, kw_only=True)
class ChangeResult:
    """This is what `add`, `uninstall` or `upgrade` changed."""

    files: Sequence[Path]  # the project's file and locks, or else the environment's own lock
    environment: Environment | None  # None for a project that has no environment on this machine
    changes: Sequence[str]  # a line for each package that came, went or changed
    in_project: bool
    changed_anything: bool


def apply_change(
    change: Change,
    ui: UserInterface,
    *,
    check: Callable[[Environment], None] | None = None,
    must_import: Sequence[str] | None = None,
) -> ChangeResult:
    """Show a change, and make it. The scope that proposed it must still be open.

    `check` gets a rebuilt environment before the change is final. If it raises, everything is put back.
    With `must_import`, the check is that these packages can be imported, and that no other import breaks.
    """
    changes = describe_changes_in_all(change.old_locks, change.new_locks)
    show_changes(change.old_locks, change.new_locks, ui)
    for lock in [change.resolved.lock] if change.resolved else change.new_locks:
        warn_of_unused_cuda(lock, ui)

    environment, resolved = change.environment, change.resolved
    is_new = _differs_from_now(change)
    if environment is None or resolved is None:
        write_together(change.project_files)
    elif needs_rebuild(environment, resolved):
        ask_again = ask_before_rebuilding(environment, resolved, ui).ask_again
        files = change.project_files
        if must_import is None:
            environment = rebuild_environment(
                environment, resolved, ui, project_files=files, before_replacing=ask_again, check=check
            )
        else:
            # This is slow to import, and only some changes need it.
            from tfenv.workflows.steps.changes.import_test import rebuild_and_test_imports

            environment = rebuild_and_test_imports(
                environment, resolved, ui, project_files=files, before_replacing=ask_again, named=must_import
            )
    else:
        environment = keep_environment(environment, resolved, change.project_files)

    # These go last, so that a failure above leaves the project with the lock that it had.
    for path in change.replaced_locks:
        path.unlink(missing_ok=True)
        ui.note(f"Deleted {path.name}, because the project's lock now has the other format.")
    return _make_result(change, environment, changes, changed_anything=is_new)


def preview_change(change: Change, progress: Progress) -> ChangeResult:
    """Show all of a change, and make none of it."""
    changes = describe_changes_in_all(change.old_locks, change.new_locks)
    show_changes(change.old_locks, change.new_locks, progress, briefly=False)
    return _make_result(change, change.environment, changes, changed_anything=False)


def _differs_from_now(change: Change) -> bool:
    if any(lock not in change.old_locks for lock in change.new_locks):
        return True
    return bool(change.environment and change.resolved and needs_rebuild(change.environment, change.resolved))


def _make_result(
    change: Change, environment: Environment | None, changes: Sequence[str], *, changed_anything: bool
) -> ChangeResult:
    files = list(change.project_files)
    if not files and environment:
        files = [environment.lockfile]
    return ChangeResult(
        files=files,
        environment=environment,
        changes=changes,
        in_project=bool(change.project_files),
        changed_anything=changed_anything,
    )
