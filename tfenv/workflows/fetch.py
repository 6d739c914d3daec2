"""This module does the job of `tfenv cache fetch`: it downloads now, for `create --offline` later."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from tfenv.cache.entries import missing_archive_bytes
from tfenv.cache.solved_locks import remember_lock
from tfenv.errors import BadRequest
from tfenv.host.detect import detect_host
from tfenv.install.prefetch import prefetch
from tfenv.lock.model import Lock, PlatformLock
from tfenv.lock.solve import solve
from tfenv.lock.storage import read_lock, render_lock
from tfenv.matrix.new_releases import matrix_for
from tfenv.plan.planner import make_plan
from tfenv.platforms import current_platform, parse_lock_platform
from tfenv.progress import Progress
from tfenv.project.model import Project
from tfenv.request import Request
from tfenv.workflows.steps.cpu_form import plan_cpu_form, solve_cpu_form
from tfenv.workflows.steps.current_locks import asks_for_cpu_form, find_current_lock
from tfenv.workflows.steps.lock_files import read_locks_in
from tfenv.workflows.steps.requests import RequestOptions, build_request
from tfenv.workflows.steps.resolved_lock import find_project_dir


@dataclass(frozen=True)
class FetchResult:
    """This is what the cache holds for the request after `fetch`."""

    platforms: list[str]
    package_count: int
    download_bytes: int  # how much of it had to be downloaded


class _LockToFetch(NamedTuple):
    """This is one platform's part of a lock, with all its groups."""

    platform_lock: PlatformLock
    project_dir: Path | None  # the paths of its local packages start from this folder

    @property
    def platform(self) -> str:
        return self.platform_lock.target.platform


def fetch_packages(
    asked: RequestOptions, project: Project | None, lock_files: Sequence[Path], progress: Progress
) -> FetchResult:
    """Fill the cache from the user's options, or else the lock files, or else the project's locks."""
    platforms = list(asked.platforms) or [current_platform()]
    has_options = replace(asked, platforms=()) != RequestOptions()
    if has_options and lock_files:
        raise BadRequest(
            "A lock already says which versions to download",
            hint="Give a lock or options such as `--tf`, not both.",
        )
    if has_options:
        locks = _solve_each_platform(replace(asked, platforms=platforms), project, progress)
    else:
        locks = _select_platforms(_read_locks(lock_files, project), platforms)

    download_bytes = 0
    package_hashes: set[str] = set()
    for platform_lock, project_dir in locks:
        download_bytes += missing_archive_bytes(platform_lock)
        prefetch(platform_lock, progress, project_dir=project_dir)
        package_hashes.update(package.sha256 or package.commit for package in platform_lock.packages)
    fetched_platforms = list(dict.fromkeys(lock.platform for lock in locks))
    return FetchResult(fetched_platforms, len(package_hashes), download_bytes)


def _solve_each_platform(
    asked: RequestOptions, project: Project | None, progress: Progress
) -> list[_LockToFetch]:
    """Solve as `create` would on each platform, and keep each lock in the cache for `create --offline`."""
    request = build_request(asked, project, progress).request
    host = detect_host()
    project_dir = project.directory if project else None
    locks = []
    for platform in request.platforms:
        team_lock = _find_lock_to_follow_on_cpu(request, platform, project)
        if team_lock:
            # This keeps the lock in the cache too.
            lock, _text = solve_cpu_form(team_lock, plan_cpu_form(team_lock, host), project_dir, progress)
            locks += _split_by_platform(lock, project_dir)
            continue
        platform_request = replace(request, platforms=(platform,))
        # The machine that installs may have an older system than the one that fetches.
        plan = make_plan(platform_request, host, matrix_for(platform_request), portable=True)
        target = plan.target
        progress.note(f"TensorFlow {target.tensorflow} ({target.device}) for {target.platform}")
        lock = solve(platform_request, (plan,), progress, project_dir=project_dir)
        remember_lock(plan, request.as_of, render_lock(lock), request=request)
        locks += _split_by_platform(lock, project_dir)
    return locks


def _find_lock_to_follow_on_cpu(request: Request, platform: str, project: Project | None) -> Lock | None:
    """Return a GPU project's lock, if `create` would take this machine's CPU versions from it."""
    if project is None or parse_lock_platform(platform) != current_platform():
        return None
    if not asks_for_cpu_form(replace(request, platforms=project.request.platforms), project):
        return None
    return find_current_lock(project, any_platform=True)


def _read_locks(lock_files: Sequence[Path], project: Project | None) -> list[_LockToFetch]:
    if lock_files:
        locks = {path: read_lock(path) for path in lock_files}
    else:
        locks = read_locks_in(project.directory if project else Path.cwd())
    if not locks:
        raise BadRequest(
            "There is no lock file in this folder",
            hint="Run `tfenv lock` first, name a lock with `--lock FILE`, or name a release with `--tf`.",
        )
    parts = []
    for path, lock in locks.items():
        parts += _split_by_platform(lock, find_project_dir(path))
    return parts


def _split_by_platform(lock: Lock, project_dir: Path | None) -> list[_LockToFetch]:
    return [_LockToFetch(platform_lock, project_dir) for platform_lock in lock.platforms]


def _select_platforms(locks: Sequence[_LockToFetch], spellings: Sequence[str]) -> list[_LockToFetch]:
    """Return the locks' parts for these platforms. Refuse a platform that no lock covers."""
    covered = sorted({lock.platform for lock in locks})
    platforms = [parse_lock_platform(spelling) for spelling in spellings]
    for platform in platforms:
        if platform not in covered:
            raise BadRequest(
                f"The lock is for {', '.join(covered)}, and not for {platform}",
                hint=f"Add `--platform {covered[0]}` to fetch for another machine.",
            )
    return [lock for lock in locks if lock.platform in platforms]
