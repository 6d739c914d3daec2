"""`tfenv export`."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from tfenv import store
from tfenv.cli import options
from tfenv.cli.output import ConsoleProgress, emit_json, message, result
from tfenv.errors import BadRequest
from tfenv.export.containers import BASE_IMAGE
from tfenv.export.formats import FORMATS, Format, Subject, caveats, find_format
from tfenv.export.text import SIGNATURE
from tfenv.lock.changes import staleness
from tfenv.lock.model import Lock, PlatformLock
from tfenv.lock.storage import for_platform, read_lock
from tfenv.platforms import current_platform, system_of
from tfenv.util.files import read_text, write_atomically
from tfenv.workflows.blueprint import project_locks

_NAMES = "|".join(candidate.name for candidate in FORMATS)


@dataclass(frozen=True)
class _Source:
    locks: tuple[Lock, ...]
    name: str
    environment: store.Environment | None = None


def command(
    name: options.EnvironmentName = None,
    format_name: Annotated[
        str | None,
        typer.Option(
            "--format",
            "-f",
            metavar="FORMAT",
            help=f"{_NAMES}. Default: by --output's name, else requirements.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: standard output.")
    ] = None,
    lock: Annotated[
        Path | None, typer.Option("--lock", metavar="FILE", help="Export this lock, not an environment's.")
    ] = None,
    platform: options.Platform = None,
    prefix: Annotated[
        str | None, typer.Option("--prefix", metavar="DIR", help="For lmod: where the environment will be.")
    ] = None,
    base_image: Annotated[
        str, typer.Option("--base-image", metavar="IMAGE", help="For containers: an image with micromamba.")
    ] = BASE_IMAGE,
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite a file that tfenv did not export.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Write a lock as requirements with hashes, a conda file, a container recipe or a module file.

    The lock is the named environment's, else the project's, else the newest environment's.
    """
    chosen = _chosen_format(format_name, output)
    source = _source(name, lock)
    locked = _for_platform(source.locks, platform, chosen)
    if prefix is not None and not prefix.startswith("/"):  # an absolute one may be another machine's
        prefix = store.real_path(Path(prefix)).as_posix()
    if prefix is None and source.environment:
        prefix = source.environment.prefix.as_posix()
    text = chosen.render(Subject(locked, store.as_name(source.name), prefix, base_image))
    if output:
        _check_replaceable(output, force=force)
        write_atomically(store.real_path(output), text)
    for note in caveats(chosen, locked):
        message(f"note: {note}")
    if json:
        file = output.absolute() if output else None
        emit_json({"format": chosen.name, "platform": locked.target.platform, "file": file, "text": text})
    else:
        result(f"Wrote {output} for {locked.target.platform}." if output else text.removesuffix("\n"))


def _chosen_format(name: str | None, output: Path | None) -> Format:
    text = name if name is not None else output.name if output else "requirements"
    if chosen := find_format(text):
        return chosen
    raise BadRequest(
        f"There is no format named {text!r}" if name is not None else f"The name {text} suggests no format",
        hint=f"Use `--format {_NAMES}`.",
    )


def _source(name: str | None, lock: Path | None) -> _Source:
    if lock and name:
        raise BadRequest("Both an environment and `--lock` are given", hint="Leave one of them out.")
    if name and not store.find_environment(name):
        if meant := next((candidate for candidate in FORMATS if candidate.name == name.lower()), None):
            raise BadRequest(f"There is no environment named {name!r}", hint=f"Use `--format {meant.name}`.")
        with suppress(OSError):
            lock = Path(name) if Path(name).is_file() else None
    if lock:
        return _Source((read_lock(lock),), lock.absolute().parent.name)
    project = None if name else options.current_project()
    if project is None:
        environment = options.chosen_environment(name)
        return _Source((read_lock(environment.lockfile),), environment.name, environment)
    locks = tuple(project_locks(project.directory).values())
    if not locks:
        raise BadRequest(f"The project in {project.directory} has no lock yet", hint="Run `tfenv lock`.")
    if any(staleness(found, project.request) for found in locks):
        ConsoleProgress().warn("The lock is older than tfenv.toml. `tfenv lock` brings it up to date.")
    return _Source(locks, project.name, store.project_environment(project.directory))


def _for_platform(locks: tuple[Lock, ...], platform: str | None, chosen: Format) -> PlatformLock:
    parts = {part.target.platform: part for lock in locks for part in lock.platforms}
    if platform is not None:
        wanted = "linux-64" if platform.lower() == "wsl2" else platform.lower()
        return parts.get(wanted) or for_platform(locks[0], wanted)
    usable = sorted(name for name in parts if system_of(name) == "linux" or not chosen.needs_linux) or [
        *parts
    ]
    if current_platform() in usable:
        return parts[current_platform()]
    if len(usable) > 1 and not chosen.needs_linux:
        raise BadRequest(
            f"The lock is for {', '.join(usable)}", hint=f"Choose one, as in `--platform {usable[0]}`."
        )
    return parts[usable[0]]


def _check_replaceable(output: Path, *, force: bool) -> None:
    if output.is_dir():
        raise BadRequest(f"{output} is a folder", hint="Give `--output` the name of a file.")
    if force or not output.exists():
        return
    with suppress(BadRequest):
        if output.is_file() and SIGNATURE in read_text(output).partition("\n")[0]:
            return
    raise BadRequest(
        f"{output} exists, and tfenv did not export it",
        hint="Choose another `--output`, or add `--force` to overwrite it.",
    )
