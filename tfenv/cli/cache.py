"""`tfenv cache`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tfenv.cache import clean as upkeep
from tfenv.cli import options
from tfenv.cli.options import Json
from tfenv.cli.output import ConsoleProgress, emit_json, message, result, table
from tfenv.errors import BadRequest
from tfenv.platforms import current_platform
from tfenv.progress import format_size
from tfenv.util.paths import cache_dir

if TYPE_CHECKING:
    from tfenv.lock.model import Lock, PlatformLock
    from tfenv.request import Request

app = typer.Typer(rich_markup_mode=None)

Names = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[PACKAGE]...", help="Such as cudnn, 'nvidia-*' or tensorflow==2.8.4.", show_default=False
    ),
]


@app.callback(invoke_without_command=True)
def _cache(context: typer.Context, json: Json = False) -> None:
    """Fetch, show or clean downloaded packages. TFENV_CACHE_DIR says where they are kept."""
    if context.invoked_subcommand is None:
        show(json=json)


@app.command()
def fetch(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[LOCK]...", help="Default: the project's locks.")
    ] = None,
    lock: Annotated[
        list[Path] | None, typer.Option("--lock", metavar="FILE", help="The same as LOCK. Repeats.")
    ] = None,
    platform: options.Platforms = None,
    tf: options.Tf = None,
    python: options.Python = None,
    device: options.DeviceOption = None,
    backend: options.BackendOption = None,
    gpu: options.Gpus = None,
    driver: options.Driver = None,
    packages: options.With = None,
    as_of: options.AsOf = None,
    json: Json = False,
) -> None:
    """Download now, so that `tfenv create --offline` works later.

    Give it a lock, a project, or the options that you will give to `create`. Then share this
    cache with the machine that has no network, or copy it there.
    """
    from tfenv.cache.entries import missing_bytes
    from tfenv.install.prefetch import prefetch

    paths = [*(files or ()), *(lock or ())]
    platforms = list(dict.fromkeys("linux-64" if name == "wsl2" else name for name in platform or ()))
    if any((tf, python, device, backend, gpu, driver, packages, as_of)):
        if paths:
            raise BadRequest("A lock already fixes every version", hint="Give a lock or `--tf`, not both.")
        request, _ = options.gather_request(
            tf=tf,
            python=python,
            device=device,
            backend=backend,
            platforms=platform or current_platform(),
            gpus=gpu,
            driver=driver,
            packages=packages,
            as_of=as_of,
        )
        parts = _solved(request)
    else:
        parts = _parts(_read_locks(paths), platforms or [current_platform()])
    downloaded = 0
    for locked in parts:
        downloaded += missing_bytes(locked)
        prefetch(locked, ConsoleProgress())
    count = len({package.sha256 or package.commit for locked in parts for package in locked.packages})
    names = list(dict.fromkeys(locked.target.platform for locked in parts))
    if json:
        emit_json(
            {"directory": cache_dir(), "platforms": names, "count": count, "download_bytes": downloaded}
        )
    else:
        result(f"{count} packages for {', '.join(names)} are in {cache_dir()}")
        message(f"{format_size(downloaded)} was downloaded. `tfenv create --offline` can now install them.")


@app.command()
def show(names: Names = None, json: Json = False) -> None:
    """Show where the cache is, and what it holds."""
    packages = sorted(upkeep.cached_packages(names or ()), key=lambda package: -package.usage.size)
    usage = sum((package.usage for package in packages), upkeep.Usage() if names else upkeep.solver_usage())
    if json:
        sizes = {"bytes": usage.size, "shared_bytes": usage.shared}
        emit_json({"directory": cache_dir(), **sizes, "packages": _as_json(packages)})
        return
    if packages:
        rows = [
            (one.name, one.version, format_size(one.usage.size), "yes" if one.usage.shared else "")
            for one in packages
        ]
        result(table(("Package", "Version", "Size", "In use"), rows))
    shared = f", of which {format_size(usage.shared)} is shared with environments" if usage.shared else ""
    result(f"{cache_dir()} holds {len(packages)} packages in {format_size(usage.size)}{shared}.")


@app.command()
def clean(
    names: Names = None,
    unused: Annotated[bool, typer.Option("--unused", help="Keep what an environment links to.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,  # it never needs to ask
    json: Json = False,
) -> None:
    """Delete the whole cache, or the named packages. Every environment goes on working."""
    packages = upkeep.cached_packages(names or ())
    for name in names or ():
        if not any(upkeep.is_named(package.name, package.version, name) for package in packages):
            message(f"The cache has no {name}.")
    packages = [package for package in packages if not (unused and package.usage.shared)]
    everything = not names and not unused
    usage = sum((one.usage for one in packages), upkeep.solver_usage() if everything else upkeep.Usage())
    if not dry_run:
        upkeep.remove_packages(packages, ConsoleProgress())
        if everything:
            upkeep.remove_solver_files()
    freed = usage.size - usage.shared
    if json:
        emit_json({"directory": cache_dir(), "freed_bytes": freed, "packages": _as_json(packages)})
    else:
        verbs = ("Would remove", "free") if dry_run else ("Removed", "freed")
        result(f"{verbs[0]} {len(packages)} packages, and {verbs[1]} {format_size(freed)}.")


def _as_json(packages: list[upkeep.Cached]) -> list[dict[str, object]]:
    return [
        {"name": one.name, "version": one.version, "bytes": one.usage.size, "shared_bytes": one.usage.shared}
        for one in packages
    ]


def _read_locks(paths: list[Path]) -> list["Lock"]:
    from tfenv.lock.storage import read_lock
    from tfenv.workflows.blueprint import project_locks

    if paths:
        return [read_lock(path) for path in paths]
    project = options.current_project()
    if locks := project_locks(project.directory if project else Path.cwd()):
        return list(locks.values())
    raise BadRequest(
        "There is no lock here to fetch",
        hint="Run `tfenv lock` first, name a lock with `--lock FILE`, or name a release with `--tf`.",
    )


def _parts(locks: list["Lock"], platforms: list[str]) -> list["PlatformLock"]:
    parts = [part for lock in locks for part in lock.platforms]
    offered = sorted({part.target.platform for part in parts})
    if absent := [name for name in platforms if name not in offered]:
        raise BadRequest(
            f"The lock is for {', '.join(offered)}, and not for {absent[0]}",
            hint=f"Add `--platform {offered[0]}` to fetch for another machine.",
        )
    return [part for part in parts if part.target.platform in platforms]


def _solved(request: "Request") -> list["PlatformLock"]:
    """Solve as `create` would on each platform, and keep the lock for `create --offline`."""
    from dataclasses import replace

    from tfenv.cache.solved_locks import remember_lock
    from tfenv.host.detect import detect_host
    from tfenv.lock.solve import solve
    from tfenv.lock.storage import render_lock
    from tfenv.matrix.upstream import matrix_for
    from tfenv.plan.planner import make_plan

    parts: list[PlatformLock] = []
    host = detect_host()
    for platform in request.platforms:
        single = replace(request, platforms=(platform,))
        plan = make_plan(single, host, matrix_for(single))
        message(f"TensorFlow {plan.target.tensorflow} ({plan.target.device}) for {plan.target.platform}")
        lock = solve(single, (plan,), ConsoleProgress())
        remember_lock(plan, request.as_of, render_lock(lock))
        parts += lock.platforms
    return parts
