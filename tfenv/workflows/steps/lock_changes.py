"""This module compares a project's old locks with its new ones, as if each set were one file."""

from collections.abc import Collection, Sequence

from tfenv.lock.changes import describe_changes
from tfenv.lock.model import Lock, PlatformLock
from tfenv.lock.storage import backend_of
from tfenv.progress import Progress, format_count
from tfenv.request import Backend
from tfenv.target import Target
from tfenv.util.requirement_lines import normalize_name
from tfenv.workflows.steps.listed_packages import list_requested, names_tensorflow

_MOST_CHANGES_SHOWN = 12


def list_targets(locks: Sequence[Lock]) -> list[Target]:
    """Return the target of every platform of these locks."""
    return [platform_lock.target for lock in locks for platform_lock in lock.platforms]


def join_locks(locks: Sequence[Lock], preferred_backends: Collection[Backend] = ()) -> Lock:
    """Return one lock with every platform of these. Where two cover a platform, a preferred one counts."""
    ordered = sorted(locks, key=lambda lock: backend_of(lock) not in preferred_backends)
    platform_locks: dict[str, PlatformLock] = {}
    for lock in ordered:
        for platform_lock in lock.platforms:
            platform_locks.setdefault(platform_lock.target.platform, platform_lock)
    return Lock(ordered[0].request, tuple(platform_locks.values()))


def describe_changes_in_all(old_locks: Sequence[Lock], new_locks: Sequence[Lock]) -> list[str]:
    """Return a line for each package that comes, goes or changes, however many lock files hold it."""
    if not old_locks:
        return []
    backends_in_use = {backend_of(lock) for lock in new_locks}
    return describe_changes(join_locks(old_locks, backends_in_use), join_locks(new_locks))


def show_changes(
    old_locks: Sequence[Lock], new_locks: Sequence[Lock], progress: Progress, *, briefly: bool = True
) -> None:
    """Show the changes that matter most first. With `briefly`, the end of a long list needs `--verbose`."""
    main_names = {"python"}
    for lock in (*old_locks, *new_locks):
        main_names.update(listed.name for listed in list_requested(lock.request))

    shown: list[str] = []
    minor: list[str] = []
    for line in describe_changes_in_all(old_locks, new_locks):
        # In a line such as `~ numpy 1.26.4: now FILE`, the colon shows that the version stays.
        (minor if line.startswith("~") and ": " in line else shown).append(line)
    shown.sort(key=lambda line: _rank(line, main_names))
    if not shown:
        shown, minor = minor, []

    count = _MOST_CHANGES_SHOWN if briefly else len(shown)
    for line in shown[:count]:
        progress.note(line)
    hidden = shown[count:]
    if hidden:
        progress.note(f"... and {format_count(len(hidden), 'more change')}")
    for line in (*hidden, *minor):
        progress.detail(line)


def _rank(line: str, main_names: Collection[str]) -> int:
    """Put the packages that the user named first, and then those that change their version."""
    sign, name, *_ = line.split()
    if normalize_name(name) in main_names or names_tensorflow(name):
        return 0
    return 1 if sign == "~" else 2
