"""This module does the job of `tfenv export`: it writes a lock in a format that another tool reads."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from tfenv import store
from tfenv.errors import BadRequest
from tfenv.export.formats import FORMATS, Format, find_format, list_caveats
from tfenv.export.layout import SIGNATURE
from tfenv.export.model import ExportInput
from tfenv.lock.conda_specs import match_conda_spec
from tfenv.lock.model import Lock, PlatformLock
from tfenv.lock.storage import for_platform, read_lock
from tfenv.platforms import current_platform, parse_lock_platform, system_of
from tfenv.progress import Progress
from tfenv.project.model import Project
from tfenv.request import DEFAULT_GROUP, Request
from tfenv.store import Environment
from tfenv.util.files import write_atomically
from tfenv.util.text import read_text
from tfenv.workflows.steps.current_locks import select_current_locks
from tfenv.workflows.steps.environments import choose_environment
from tfenv.workflows.steps.groups import choose_groups
from tfenv.workflows.steps.lock_files import read_locks_in
from tfenv.workflows.steps.resolved_lock import find_project_dir

FORMAT_CHOICES = "|".join(known.name for known in FORMATS)


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    """These options say what to export, and how. Each is a flag of `tfenv export`."""

    format_name: str | None
    output: Path | None
    lock_file: Path | None
    platform: str | None
    prefix: str | None  # where the environment will be, for a module file
    base_image: str
    force: bool
    groups: Sequence[str] = ()  # to add to the default ones
    without_groups: Sequence[str] = ()


@dataclass(frozen=True)
class ExportResult:
    """This is the text that `export` made."""

    format_name: str
    platform: str
    text: str


@dataclass(frozen=True)
class _ExportSource:
    """These are the locks to export from, with a name for the result."""

    locks: Sequence[Lock]
    name: str
    project_dir: Path | None  # the paths of the locks' local packages start from this folder
    environment: Environment | None = None  # the one that was built from them, if there is one
    groups: tuple[str, ...] = (DEFAULT_GROUP,)  # those to export unless the user chooses others


def export_lock(
    name: str | None, project: Project | None, options: ExportOptions, progress: Progress
) -> ExportResult:
    """Render one platform of a lock in another format, and write it to the output file if there is one."""
    export_format = _choose_format(options.format_name, options.output)
    source = _choose_source(name, options.lock_file, project, progress)
    platform_lock = _choose_platform(source.locks, options.platform, export_format)
    request = next(lock.request for lock in source.locks if platform_lock in lock.platforms)
    groups = choose_groups(request, source.groups, more=options.groups, without=options.without_groups)

    subject = ExportInput(
        platform_lock=platform_lock.with_groups(groups),
        name=store.nearest_valid_name(source.name),
        prefix=_choose_prefix(options.prefix, source.environment),
        base_image=options.base_image,
        asked_conda_packages=_find_asked_conda_packages(request, platform_lock),
        project_path=_find_path_to_project(source.project_dir, options.output),
    )
    text = export_format.render(subject)
    if options.output:
        _check_may_overwrite(options.output, force=options.force)
        write_atomically(store.real_path(options.output), text)
    caveats = list_caveats(export_format, subject)
    if export_format.has_python_packages:
        caveats += _describe_left_out_groups(platform_lock, [*groups, *options.without_groups])
    for caveat in caveats:
        progress.note(f"note: {caveat}")
    return ExportResult(export_format.name, platform_lock.target.platform, text)


def _find_asked_conda_packages(request: Request, platform_lock: PlatformLock) -> tuple[str, ...]:
    """Return the names of the user's conda packages on this platform. A marker can leave one out."""
    locked_names = {package.name for package in platform_lock.conda_packages}
    specs = [match_conda_spec(line) for line in request.conda_packages]
    return tuple(spec.name for spec in specs if spec and spec.name in locked_names)


def _describe_left_out_groups(platform_lock: PlatformLock, decided_groups: Sequence[str]) -> list[str]:
    """Return a note for each group that is left out although the user did not say so."""
    decided_names = {canonicalize_name(name) for name in decided_groups}
    left_out = [name for name in platform_lock.group_names if name not in decided_names]
    return [f"The group {name} is left out. Add `--group {name}` to include it." for name in left_out]


def _find_path_to_project(project_dir: Path | None, output: Path | None) -> str:
    """Return the path from the output's folder to the project's. Standard output counts as in the project."""
    if project_dir is None or output is None:
        return "."
    project_dir = store.real_path(project_dir)
    try:
        return Path(os.path.relpath(project_dir, store.real_path(output).parent)).as_posix()
    except ValueError:  # on Windows, no relative path leads to another drive
        return project_dir.as_posix()


def _choose_format(format_name: str | None, output: Path | None) -> Format:
    """Return the format that the user named, or else the one that the output file's name suggests."""
    if format_name is not None:
        export_format = find_format(format_name)
        problem = f"There is no format named {format_name!r}"
    else:
        file_name = output.name if output else "requirements"
        export_format = find_format(file_name)
        problem = f"tfenv cannot tell the format from the name {file_name}"
    if export_format is None:
        raise BadRequest(problem, hint=f"Use `--format {FORMAT_CHOICES}`.")
    return export_format


def _choose_source(
    name: str | None, lock_file: Path | None, project: Project | None, progress: Progress
) -> _ExportSource:
    """Take the lock that the user named, or else the project's, or else the newest environment's."""
    if lock_file and name:
        raise BadRequest("You gave both an environment and `--lock`", hint="Leave one of them out.")
    if name and not store.find_environment(name):
        lock_file = _read_name_as_lock_file(name)
    if lock_file:
        folder_name = lock_file.absolute().parent.name
        return _ExportSource(
            [read_lock(lock_file)], name=folder_name, project_dir=find_project_dir(lock_file)
        )
    if project and not name:
        return _read_project_locks(project, progress)
    environment = choose_environment(name, progress)
    return _ExportSource(
        [read_lock(environment.lockfile)],
        name=environment.name,
        project_dir=environment.project_dir,
        environment=environment,
        groups=environment.record.groups,
    )


def _read_name_as_lock_file(name: str) -> Path | None:
    """Guess what the user meant by a name that is no environment's: a file, or a format with no flag."""
    if name.lower() in [known.name for known in FORMATS]:
        raise BadRequest(f"There is no environment named {name!r}", hint=f"Use `--format {name.lower()}`.")
    is_file = os.path.isfile(name)  # noqa: PTH113 - Path.is_file raises on a name that is too long
    return Path(name) if is_file else None


def _read_project_locks(project: Project, progress: Progress) -> _ExportSource:
    locks = read_locks_in(project.directory)
    if not locks:
        raise BadRequest(f"The project in {project.directory} has no lock yet", hint="Run `tfenv lock`.")
    current_locks = select_current_locks(locks, project.request)
    if not current_locks:
        progress.warn(f"The lock is older than {project.path.name}. Run `tfenv lock` to update it.")
    environment = store.find_project_environment(project.directory)
    if environment and environment.record.is_cpu_form:
        environment = None  # it does not hold what the project's lock does
    chosen_locks = list((current_locks or locks).values())
    return _ExportSource(
        chosen_locks, name=project.name, project_dir=project.directory, environment=environment
    )


def _choose_platform(locks: Sequence[Lock], given: str | None, export_format: Format) -> PlatformLock:
    """Return the locks' part for the platform that the user gave, or else for the one that is obvious."""
    platform_locks = {}
    for lock in locks:
        for platform_lock in lock.platforms:
            platform_locks[platform_lock.target.platform] = platform_lock
    if given is not None:
        platform = parse_lock_platform(given)
        return platform_locks.get(platform) or for_platform(locks[0], platform)  # which raises the error

    candidates = sorted(platform_locks)
    if export_format.needs_linux:
        # With no Linux in the lock, the format itself refuses, and says why.
        candidates = [name for name in candidates if system_of(name) == "linux"] or list(platform_locks)
    if current_platform() in candidates:
        return platform_locks[current_platform()]
    if len(candidates) > 1 and not export_format.needs_linux:
        raise BadRequest(
            f"The lock is for {', '.join(candidates)}",
            hint=f"Choose one, as in `--platform {candidates[0]}`.",
        )
    return platform_locks[candidates[0]]


def _choose_prefix(given: str | None, environment: Environment | None) -> str | None:
    if given is None:
        return environment.prefix.as_posix() if environment else None
    if given.startswith("/"):
        return given  # it may be a folder on another machine
    return store.real_path(Path(given)).as_posix()


def _check_may_overwrite(output: Path, *, force: bool) -> None:
    """Refuse to replace a folder. Without `force`, also refuse a file that tfenv did not export."""
    if output.is_dir():
        raise BadRequest(f"{output} is a folder", hint="Give `--output` the name of a file.")
    if output.exists() and not force and not _is_earlier_export(output):
        raise BadRequest(
            f"{output} exists, and tfenv did not export it",
            hint="Choose another `--output`, or add `--force` to overwrite it.",
        )


def _is_earlier_export(path: Path) -> bool:
    first_line = ""
    if path.is_file():
        with suppress(BadRequest):  # it is not text
            first_line = read_text(path).partition("\n")[0]
    return SIGNATURE in first_line
