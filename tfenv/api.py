"""This module offers tfenv's main jobs to Python programs: `plan`, `lock`, `create`, `verify` and `explain`.

Each function does what the command of the same name does. It prints nothing and asks nothing, and it uses a
project only if it is given one. `docs/reference/python.md` is the manual.
"""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import date
from os import PathLike, fspath
from pathlib import Path
from typing import Literal

from tfenv.diagnose.command.result import CommandReport, CommandResult
from tfenv.diagnose.explain import Explanation, explain_log
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify import Report
from tfenv.errors import BadRequest, TfenvError
from tfenv.plan.model import Plan
from tfenv.progress import Advance, Progress
from tfenv.project.file import PROJECT_FILE, find_project_file, read_project
from tfenv.project.local_packages import format_entry, read_local_package
from tfenv.project.model import Project
from tfenv.request import Device, Group, LocalPackage, Request
from tfenv.workflows.create import CreateOptions, CreateResult, create_environment
from tfenv.workflows.defaults import STAGE_TIMEOUT_SECONDS
from tfenv.workflows.lock import LockOptions, write_locks
from tfenv.workflows.plan import plan_environment
from tfenv.workflows.steps.git_projects import using_old_project
from tfenv.workflows.steps.projects import using_project
from tfenv.workflows.steps.requests import RequestOptions
from tfenv.workflows.steps.warnings import warn_about_lock_file
from tfenv.workflows.user_interface import UserInterface
from tfenv.workflows.verify import ProbeOptions, verify_environment

__all__ = [
    "BadRequest",
    "CommandReport",
    "CommandResult",
    "CreateResult",
    "Explanation",
    "Finding",
    "Group",
    "LocalPackage",
    "Plan",
    "Progress",
    "Report",
    "Request",
    "TfenvError",
    "create",
    "explain",
    "lock",
    "plan",
    "verify",
]

StrPath = str | PathLike[str]

_DEVICES = ("auto", "gpu", "cpu")
_BACKENDS = ("conda", "pip", None)

# The team data in use, and the file locks that are held, belong to the whole process and not to a thread.
_one_call_at_a_time = threading.RLock()


def plan(
    request: Request | None = None,
    *,
    project: StrPath | None = None,
    old_project: StrPath | None = None,
    progress: Progress | None = None,
) -> Plan:
    """Return what `create` would install on this machine, and why. Nothing is installed or changed.

    `old_project` is the file, folder or git address that `--from` takes, here and in `lock` and `create`.
    """
    ui = _Unattended(progress)
    with _opening(request, project, old_project, ui) as (asked, opened):
        return plan_environment(asked, opened, ui)


def lock(
    request: Request | None = None,
    *,
    project: StrPath | None = None,
    old_project: StrPath | None = None,
    output: StrPath | None = None,
    upgrade: Collection[str] | bool = False,
    force: bool = False,
    progress: Progress | None = None,
) -> list[Path]:
    """Write a lock for each back end that the request's platforms need, and return the files.

    They go to `output`, or else to the project's folder, or else to the working folder.
    """
    _refuse_single_string("upgrade", upgrade)
    options = LockOptions(output=None if output is None else fspath(output), upgrade=upgrade, force=force)
    ui = _Unattended(progress)
    with _opening(request, project, old_project, ui) as (asked, opened):
        written_locks = write_locks(asked, opened, options, ui)
        for written in written_locks:
            warn_about_lock_file(written.lock, written.path, ui)
    return [written.path for written in written_locks]


def create(
    request: Request | None = None,
    *,
    project: StrPath | None = None,
    old_project: StrPath | None = None,
    lock_file: StrPath | None = None,
    name: str | None = None,
    prefix: StrPath | None = None,
    verify: bool = True,
    force: bool = False,
    offline: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
    groups: Collection[str] = (),
    without_groups: Collection[str] = (),
) -> CreateResult:
    """Build an environment, and prove it by training a model inside it.

    A new environment that fails to train raises no error: the result's `report` has the verdict.
    """
    _refuse_single_string("groups", groups)
    _refuse_single_string("without_groups", without_groups)
    options = CreateOptions(
        name=name,
        prefix=None if prefix is None else Path(prefix),
        lock_file=None if lock_file is None else Path(lock_file),
        groups=tuple(groups),
        without_groups=tuple(without_groups),
        verify=verify,
        force=force,
        offline=offline,
        dry_run=dry_run,
    )
    ui = _Unattended(progress)
    with _opening(request, project, old_project, ui, keep=not dry_run, offline=offline) as (asked, opened):
        return create_environment(asked, opened, options, ui)


def verify(
    environment: StrPath,
    *,
    device: Device | Literal["auto"] = "auto",
    timeout: float = STAGE_TIMEOUT_SECONDS,
    progress: Progress | None = None,
    command: Sequence[StrPath] = (),
) -> Report:
    """Train a model in any environment, given as a name, a folder or a Python, and return the report.

    A `command`, such as `["python", "train.py"]`, runs after that. The report is then a `CommandReport`.
    """
    _refuse_single_string("command", command)
    words = [fspath(word) for word in command]
    _check_choice("device", device, _DEVICES)
    options = ProbeOptions(device=device, timeout=timeout)
    with _one_call_at_a_time:
        return verify_environment(fspath(environment), None, options, _Unattended(progress), command=words)


def explain(text: str, *, exit_code: int | None = None) -> Explanation:
    """Name the cause of the failure in a log's text. `exit_code` says how the program ended."""
    with _one_call_at_a_time:
        return explain_log([text], exit_code=exit_code)


class _Unattended(UserInterface):
    """This interface passes a job's progress on to the caller, and answers no to every question."""

    def __init__(self, progress: Progress | None) -> None:
        self._progress = progress or Progress()

    @contextmanager
    def step(self, label: str, total_bytes: int | None = None) -> Iterator[Advance]:
        with self._progress.step(label, total_bytes) as advance:
            yield advance

    def note(self, text: str) -> None:
        self._progress.note(text)

    def warn(self, text: str) -> None:
        self._progress.warn(text)

    def detail(self, text: str) -> None:
        self._progress.detail(text)


@contextmanager
def _opening(
    request: Request | None,
    project: StrPath | None,
    old_project: StrPath | None,
    progress: Progress,
    *,
    keep: bool = False,
    offline: bool = False,
) -> Iterator[tuple[RequestOptions, Project | None]]:
    """Give the block the options and the project of one call. No other call runs meanwhile."""
    if project is not None and old_project is not None:
        raise BadRequest("`old_project` takes the place of `project`", hint="Give only one of the two.")
    source = None if old_project is None else fspath(old_project)
    with (
        _one_call_at_a_time,
        _using_project_in(project) as opened,
        using_old_project(_as_options(request), source, progress, keep=keep, offline=offline) as asked,
    ):
        yield asked, opened


def _using_project_in(folder: StrPath | None) -> AbstractContextManager[Project | None]:
    if folder is None:
        return using_project(None)
    directory = Path(folder).resolve()
    path = find_project_file(directory)
    if path is None:
        raise BadRequest(
            f"There is no {PROJECT_FILE} in {directory}, and no pyproject.toml with [tool.tfenv]",
            hint="Give the project's folder, or write the file with `tfenv init`.",
        )
    return using_project(read_project(path))


def _as_options(request: Request | None) -> RequestOptions:
    """Return the request as options. A field that has its default value is left to the project."""
    if request is None:
        return RequestOptions()
    _check_field_types(request)
    local_packages = [_read_folder(package) for package in request.local_packages]
    options = replace(RequestOptions(**vars(request)), local_packages=local_packages)
    return replace(options, device=None) if request.device == "auto" else options


def _read_folder(package: LocalPackage) -> LocalPackage:
    """Return a program's local package with its absolute path, and with what its folder declares."""
    return replace(read_local_package(Path(format_entry(package)), None), groups=package.groups)


def _check_field_types(request: Request) -> None:
    """Refuse the wrong values that a program can pass, and the command line cannot."""
    _check_choice("device", request.device, _DEVICES)
    _check_choice("backend", request.backend, _BACKENDS)
    for name in ("platforms", "gpus", "packages", "conda_packages", "groups", "local_packages"):
        _refuse_single_string(name, getattr(request, name))
    for name in ("tensorflow", "python", "driver", "glibc", "macos"):
        version = getattr(request, name)
        if not isinstance(version, str | None):
            raise BadRequest(
                f"`{name}` must be text, and {version!r} is not",
                hint='Put the version in quotes, as in "2.10". As a number, 2.10 is 2.1.',
            )
    for name in ("as_of", "prefer_date"):
        if not isinstance(getattr(request, name), date | None):
            raise BadRequest(f"`{name}` must be a date", hint="Write it as in `datetime.date(2022, 12, 20)`.")


def _check_choice(name: str, value: object, choices: tuple[str | None, ...]) -> None:
    if value not in choices:
        raise BadRequest(f"`{name}` cannot be {value!r}", hint=f"Give one of {choices}.")


def _refuse_single_string(name: str, value: object) -> None:
    """Refuse text in place of a list, because it would be read as one item for each letter."""
    if isinstance(value, str):
        raise BadRequest(f"`{name}` must be a list, not one string", hint=f"Write `{name}=[{value!r}]`.")
