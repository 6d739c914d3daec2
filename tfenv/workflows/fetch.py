"""This module does the job of `tfenv cache fetch`: it downloads now, for `create --offline` later."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfenv.cache.entries import missing_bytes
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
from tfenv.workflows.steps.lock_files import read_locks_in
from tfenv.workflows.steps.requests import RequestOptions, build_request


@dataclass(frozen=True)
class FetchResult:
    """This is what the cache holds for the request after `fetch`."""

    platforms: list[str]
    package_count: int
    download_bytes: int  # how much of it had to be downloaded


def fetch_packages(
    asked: RequestOptions, project: Project | None, lock_files: Sequence[Path], progress: Progress
) -> FetchResult:
    """Fill the cache from the user's options, or else the lock files, or else the project's locks."""
    platforms = list(asked.platforms) or [current_platform()]
    has_options = replace(asked, platforms=()) != RequestOptions()
    if has_options and lock_files:
        raise BadRequest("A lock already fixes every version", hint="Give a lock or `--tf`, not both.")
    if has_options:
        platform_locks = _solve_each_platform(replace(asked, platforms=platforms), project, progress)
    else:
        platform_locks = _select_platforms(_read_locks(lock_files, project), platforms)

    download_bytes = 0
    package_hashes: set[str] = set()
    for platform_lock in platform_locks:
        download_bytes += missing_bytes(platform_lock)
        prefetch(platform_lock, progress)
        package_hashes.update(package.sha256 or package.commit for package in platform_lock.packages)
    fetched_platforms = list(dict.fromkeys(platform_lock.target.platform for platform_lock in platform_locks))
    return FetchResult(fetched_platforms, len(package_hashes), download_bytes)


def _solve_each_platform(
    asked: RequestOptions, project: Project | None, progress: Progress
) -> list[PlatformLock]:
    """Solve as `create` would on each platform, and keep each lock in the cache for `create --offline`."""
    request = build_request(asked, project, progress)
    host = detect_host()
    platform_locks: list[PlatformLock] = []
    for platform in request.platforms:
        platform_request = replace(request, platforms=(platform,))
        plan = make_plan(platform_request, host, matrix_for(platform_request))
        target = plan.target
        progress.note(f"TensorFlow {target.tensorflow} ({target.device}) for {target.platform}")
        lock = solve(platform_request, (plan,), progress)
        remember_lock(plan, request.as_of, render_lock(lock))
        platform_locks += lock.platforms
    return platform_locks


def _read_locks(lock_files: Sequence[Path], project: Project | None) -> list[Lock]:
    if lock_files:
        return [read_lock(path) for path in lock_files]
    locks = read_locks_in(project.directory if project else Path.cwd())
    if not locks:
        raise BadRequest(
            "There is no lock here to fetch",
            hint="Run `tfenv lock` first, name a lock with `--lock FILE`, or name a release with `--tf`.",
        )
    return list(locks.values())


def _select_platforms(locks: Sequence[Lock], spellings: Sequence[str]) -> list[PlatformLock]:
    """Return the locks' parts for these platforms. Refuse a platform that no lock covers."""
    platform_locks: list[PlatformLock] = []
    for lock in locks:
        platform_locks += lock.platforms
    covered = sorted({platform_lock.target.platform for platform_lock in platform_locks})
    platforms = [parse_lock_platform(spelling) for spelling in spellings]
    for platform in platforms:
        if platform not in covered:
            raise BadRequest(
                f"The lock is for {', '.join(covered)}, and not for {platform}",
                hint=f"Add `--platform {covered[0]}` to fetch for another machine.",
            )
    return [platform_lock for platform_lock in platform_locks if platform_lock.target.platform in platforms]
