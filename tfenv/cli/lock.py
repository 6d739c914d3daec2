"""`tfenv lock`."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from tfenv import store
from tfenv.cli import options
from tfenv.cli.output import ConsoleProgress, emit_json, message, result
from tfenv.errors import BadRequest, TfenvError
from tfenv.lock import workflow
from tfenv.lock.changes import departures, describe_changes, missing_platforms, staleness
from tfenv.lock.cuda_contents import cpu_download_warning
from tfenv.lock.known_faults import fault_warning, faults_of_lock
from tfenv.lock.model import Lock, PlatformLock
from tfenv.lock.relocking import lock_again
from tfenv.lock.storage import backend_of, read_lock, write_lock
from tfenv.lock.update_advice import advice_for_file, advice_for_project
from tfenv.matrix.loading import shipped_matrix
from tfenv.plan.model import Plan
from tfenv.plan.planner import make_plan
from tfenv.progress import format_size
from tfenv.request import Backend, Request
from tfenv.store import changes as store_changes
from tfenv.util.paths import team_data_dir

_NAMES_THAT_OTHERS_READ = {
    "conda": (r".*-lock\.ya?ml", "micromamba reads a lock only if its name ends in -lock.yml."),
    "pip": (
        r"pylock(\.[^.]+)?\.toml",
        "uv and pip read a lock only if it is named pylock.toml or pylock.NAME.toml.",
    ),
}


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PACKAGE]...", help="With --upgrade: move only these.", show_default=False),
    ] = None,
    tf: options.Tf = None,
    python: options.Python = None,
    device: Annotated[
        Literal["auto", "gpu", "cpu"] | None,
        typer.Option(metavar="gpu|cpu", help="Default: gpu.", case_sensitive=False, show_default=False),
    ] = None,
    backend: options.BackendOption = None,
    platforms: options.Platforms = None,
    gpus: options.Gpus = None,
    driver: options.Driver = None,
    glibc: options.Glibc = None,
    packages: options.With = None,
    as_of: options.AsOf = None,
    source: options.From = None,
    allow_unsupported: options.AllowUnsupported = False,
    form: Annotated[
        Literal["conda", "pip"] | None,
        typer.Option(
            "--format",
            metavar="conda|pip",
            help="One file in this format, for every platform.",
            case_sensitive=False,
        ),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="FILE|DIR", help="Default: the project's folder, or this one."
        ),
    ] = None,
    lock_file: Annotated[
        Path | None,
        typer.Option("--lock", metavar="FILE", help="Update this lock where it is, from its own request."),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing; fail if the lock is stale.")] = False,
    upgrade: Annotated[bool, typer.Option("--upgrade", "-U", help="Move the pins that could stay.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace a damaged lock, or a file that tfenv did not write.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Write conda-lock.yml or pylock.toml, for any platforms, from any machine.

    Locking again keeps every pin that still fits.
    """
    _check_flags(names, form, backend, check=check, upgrade=upgrade)
    progress = ConsoleProgress()
    if lock_file:
        others = (tf, python, device, backend, platforms, gpus, driver, glibc, packages, as_of, source, form)
        if any((*others, output, allow_unsupported, check, upgrade, force)):
            raise BadRequest(
                "`--lock` repeats the request that the file holds, so it takes no other options",
                hint="Give `--lock FILE` alone, or give the whole request with `--output FILE`.",
            )
        _update_in_place(lock_file.absolute(), json=json)
        return
    around = None if source else options.current_project()
    # `add` holds the project in the same way, so neither undoes the other's work.
    shared = around and not check and store.Environment(store.real_path(around.path))
    with store_changes.held(shared, progress) if shared else nullcontext():
        request, project = options.gather_request(
            tf=tf,
            python=python,
            device=device,
            backend=form or backend,
            platforms=platforms,
            gpus=gpus,
            driver=driver,
            glibc=glibc,
            packages=packages,
            as_of=as_of,
            source=source,
            allow_unsupported=allow_unsupported,
            solving=not check,
        )
        place = _Place.at(output, project.directory if project else Path.cwd())
        found = place.earlier_locks(force=force and not check)
        earlier = list(found.values())
        if request == Request() and not project and earlier:
            request = earlier[0].request
        if project or place.file:
            request = workflow.in_chosen_format(request, earlier)
        if check:
            _warn_of_faults(found, in_project=bool(project) and not output)
            _check(place, found, request, in_project=bool(project), json=json)
            return
        moving = names or upgrade
        request, plans = place.planned(request, earlier, moving)
        paths = place.paths(plans, force=force)
        made = workflow.solve_team(request, plans, earlier, progress, moving)
        locks = {paths[chosen]: lock for chosen, lock in made.items()}
        for path, lock in locks.items():
            write_lock(lock, path, overwrite=force)
    for line in workflow.left_behind(found, locks, request) if project else ():
        progress.warn(line)
    if project and not output and any(staleness(lock, project.request) for lock in locks.values()):
        progress.warn(
            f"These options differ from {project.path.name}, so `create` will lock again. Put them there."
        )
    _report(found, locks, json=json)


@dataclass(frozen=True)
class _Place:
    """Where the locks go: a folder, under their usual names, or one file."""

    directory: Path
    file: Path | None = None

    @classmethod
    def at(cls, output: str | None, default: Path) -> "_Place":
        if output is None:
            return cls(default)
        path = Path(os.path.expanduser(output)).absolute()  # noqa: PTH111 - never raises
        is_folder = path.is_dir() or output.endswith(("/", os.sep))
        return cls(path) if is_folder else cls(path.parent, path)

    def earlier_locks(self, *, force: bool) -> dict[Path, Lock]:
        """A file that cannot be read is passed over here, and refused by `paths` if it is in the way."""
        found: dict[Path, Lock] = {}
        for path in [self.file] if self.file else workflow.standard_paths(self.directory).values():
            try:
                found |= workflow.read_locks([path])
            except BadRequest:
                if self.file and not force:
                    raise
        return found

    def planned(
        self, request: Request, earlier: Sequence[Lock], upgrade: workflow.Upgrade, *, offline: bool = False
    ) -> tuple[Request, tuple[Plan, ...]]:
        """The ending of `--output` chooses the format, where nothing else has."""
        plans = workflow.team_plans(request, earlier, upgrade, offline=offline)
        by_ending: dict[str, Backend] = {".toml": "pip", ".yml": "conda", ".yaml": "conda"}
        implied = by_ending.get(self.file.suffix.lower()) if self.file and not request.backend else None
        if implied and any(plan.target.backend != implied for plan in plans):
            return self.planned(replace(request, backend=implied), earlier, upgrade, offline=offline)
        return request, plans

    def paths(self, plans: Sequence[Plan], *, force: bool) -> dict[Backend, Path]:
        backends = sorted({plan.target.backend for plan in plans})
        if self.file and len(backends) > 1:
            raise BadRequest(
                "These platforms need two locks, one for conda and one for pip",
                hint="Give `--output` a folder, or choose one format with `--format pip`.",
            )
        paths = {one: self.file or workflow.standard_paths(self.directory)[one] for one in backends}
        for path in paths.values():
            if path.exists() and not (force and path.is_file()):
                read_lock(path)
        return paths


def _update_in_place(path: Path, *, json: bool) -> None:
    old = read_lock(path)
    new = lock_again(old, ConsoleProgress())
    write_lock(new, path)
    _report({path: old}, {path: new}, json=json)


def _warn_of_faults(found: Mapping[Path, Lock], *, in_project: bool) -> None:
    for path, lock in found.items():
        if faults := faults_of_lock(lock):
            advice = advice_for_project(lock) if in_project else advice_for_file(path, lock)
            ConsoleProgress().warn(fault_warning(path.name, faults, advice))


def _check_flags(
    names: Sequence[str] | None, form: str | None, backend: str | None, *, check: bool, upgrade: bool
) -> None:
    if names and not upgrade:
        raise BadRequest(
            f"`lock` does not know what to do with {names[0]!r}",
            hint="`--with NAME` adds a package, `--upgrade NAME` moves one, and `--tf` names a release.",
        )
    if check and upgrade:
        raise BadRequest("`--check` changes nothing, so it cannot upgrade", hint="Leave one of the two out.")
    if form and backend and form != backend:
        raise BadRequest(
            f"The {backend} back end cannot be locked in the {form} format", hint="Give `--format` alone."
        )


def _check(
    place: _Place, found: Mapping[Path, Lock], request: Request, *, in_project: bool, json: bool
) -> None:
    try:
        request, plans = place.planned(request, list(found.values()), False, offline=True)
        needed = {path: backend for backend, path in place.paths(plans, force=False).items()}
    except BadRequest:
        # A release that is newer than the matrix cannot be planned offline.
        plans = ()
        needed = {path: backend_of(lock) for path, lock in found.items() if not staleness(lock, request)}
        locked = {part.target.platform for path in needed for part in found[path].platforms}
        if not needed or len(locked) < len(request.platforms):
            raise
    lines = workflow.left_behind(found, needed, request) if in_project else []
    for path, backend in needed.items():
        if lock := found.get(path):
            own = [plan for plan in plans if plan.target.backend == backend]
            lines += [f"{path.name}: {line}" for line in staleness(lock, request) or _departures(lock, own)]
        else:
            lines.append(f"{path.name} is missing")
    if lines:
        raise TfenvError(
            "The lock is stale" if found else "There is no lock",
            context="\n".join(lines),
            hint="Run `tfenv lock`, and commit the result.",
        )
    if json:
        emit_json({"files": list(needed), "changes": []})
    else:
        result("\n".join(f"{path} is up to date." for path in needed))


def _departures(lock: Lock, plans: Sequence[Plan]) -> list[str]:
    """A newer tfenv never makes a lock stale. A missing platform does, and so does a team's own data."""
    lines = missing_platforms(lock, plans)
    for plan in plans if team_data_dir() else ():
        assert plan.inputs is not None
        try:
            from_tfenv = departures(lock, make_plan(plan.inputs.request, plan.inputs.host, shipped_matrix()))
        except BadRequest:
            from_tfenv = []
        lines += [line for line in departures(lock, plan) if line not in from_tfenv]
    return lines


def _report(found: Mapping[Path, Lock], locks: Mapping[Path, Lock], *, json: bool) -> None:
    show = message if json else result
    changes = []
    for path, lock in locks.items():
        moved = describe_changes(found[path], lock) if path in found else []
        changes += moved
        show(f"{path} is unchanged." if found.get(path) == lock else f"Wrote {path}")
        for line in (*map(_summary, lock.platforms), *moved):
            show(f"  {line}")
        if path in found and (faults := faults_of_lock(found[path])) and not faults_of_lock(lock):
            message("\n  ".join((f"This fixes what was known to be wrong with {path.name}:", *faults)))
        for download in filter(None, map(cpu_download_warning, lock.platforms)):
            message(f"warning: {download}")
        pattern, warning = _NAMES_THAT_OTHERS_READ[backend_of(lock)]
        if not re.fullmatch(pattern, path.name):
            message(f"warning: {warning}")
    if json:
        emit_json({"files": list(locks), "changes": changes})


def _summary(locked: PlatformLock) -> str:
    target = locked.target
    device = f"CUDA {target.cuda}, cuDNN {target.cudnn}" if target.cuda else target.device.upper()
    size = format_size(sum(package.size or 0 for package in locked.packages))
    return (
        f"{target.platform}: TensorFlow {target.tensorflow}, Python {target.python}, {device}; "
        f"{len(locked.packages)} packages, {size}"
    )
