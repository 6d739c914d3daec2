"""This module finds out whether an environment is behind its project, and says so in one line.

`tfenv run` asks this every time, and a lock is slow to read. So a hash of everything that was last found to
agree is kept, and the slow modules are imported only when that hash has changed.
"""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tfenv import __version__, store
from tfenv.errors import BadRequest, TfenvError
from tfenv.progress import Progress
from tfenv.store import Environment
from tfenv.store.paths import last_check_file
from tfenv.util.files import write_atomically
from tfenv.util.process import quote_command
from tfenv.workflows.steps.added_packages import AddedPackages
from tfenv.workflows.steps.environments import find_current_project_dir, find_project_of

if TYPE_CHECKING:
    from tfenv.project.model import Project

_LOCK_NAMES = ("conda-lock.yml", "pylock.toml")


def warn_if_behind(environment: Environment, progress: Progress) -> None:
    """Give one warning if the environment is behind its project, or if a broken file hides the answer."""
    try:
        directory = find_project_of(environment, progress)
    except BadRequest:
        return  # its record is damaged, which does not stop its Python
    warning = describe_lag(environment, directory)
    if warning:
        progress.warn(warning)


def describe_lag(environment: Environment, directory: Path | None) -> str | None:
    """Return a line that says why an environment is behind the project in this folder, or else None."""
    name, record = environment.name, environment.record
    if directory is None:
        if record.project is None or record.local_base is None:
            return None
        return (
            f"{name} imports your code from {record.local_base}, but the project is no longer there. "
            f"Run `{_make_create_command(environment, None)}` in the project's new folder."
        )
    try:
        reason = _find_reason(environment, directory)
    except (TfenvError, OSError) as error:
        problem = " ".join(str(error).split()).rstrip(".")
        advice = _advise_create(environment, directory)
        return f"tfenv cannot tell whether {name} is up to date: {problem}. Fix that, and then run {advice}."
    if reason is None:
        return None
    return f"{name} is out of date: {reason}. Run {_advise_create(environment, directory)}."


def _find_reason(environment: Environment, directory: Path) -> str | None:
    """Return why the environment is behind, as a part of a sentence."""
    from tfenv.project.file import find_project_file, read_project  # a TOML parser is slow to import

    record = environment.record
    if store.was_carried_along(environment, directory) or environment.has_code_from_elsewhere(directory):
        return "the project's folder has moved"
    path = find_project_file(directory)
    if path is None:
        return None
    project = read_project(path)
    if AddedPackages.from_record(record).have_folders_changed():
        return "an editable package has moved, or has new requirements"

    check_file = last_check_file(environment.prefix)
    state = _hash_state(environment, project)
    with suppress(OSError):
        if check_file.read_bytes() == state:
            return None
    from tfenv.workflows.steps.project_changes import find_project_change  # it reads locks, which is slow

    reason = find_project_change(environment, project)
    if reason is None:
        with suppress(OSError):
            write_atomically(check_file, state)
    return reason


def _hash_state(environment: Environment, project: "Project") -> bytes:
    """Return a hash of everything that `find_project_change` looks at."""
    state = hashlib.sha256(
        ascii((__version__, project.directory, project.request, environment.record)).encode()
    )
    for name in _LOCK_NAMES:
        with suppress(FileNotFoundError):
            state.update(name.encode() + (project.directory / name).read_bytes())
    return state.hexdigest().encode()


def _advise_create(environment: Environment, directory: Path) -> str:
    """Return the command that updates the environment, and its folder unless the user is there already."""
    command = _make_create_command(environment, directory)
    current_dir = find_current_project_dir()
    if current_dir and store.real_path(current_dir) == directory:
        return f"`{command}`"
    return f"`{command}` in {directory}"


def _make_create_command(environment: Environment, directory: Path | None) -> str:
    is_cpu_form = environment.record.is_cpu_form
    words: list[str | Path] = ["tfenv", "create"]
    if is_cpu_form:
        words += ["--device", "cpu"]
    environments = store.list_project_environments(directory) if directory else [environment]
    if store.select_newest(environments, cpu_form=is_cpu_form) != environment:
        words += ["--prefix", environment.prefix]  # without this, `create` would update a newer one
    return quote_command(words)
