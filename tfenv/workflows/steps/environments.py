"""This module finds the environment that the user means, among those that tfenv made."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tfenv import store
from tfenv.errors import BadRequest, TfenvError
from tfenv.progress import Progress
from tfenv.store import Environment
from tfenv.util.process import quote_command
from tfenv.util.words import find_nearest_name


def choose_environment(name: str | None, progress: Progress, *, must_be_ready: bool = True) -> Environment:
    """Return the environment with this name or folder.

    With no name, return that of the current project. Outside a project, return the newest one.
    """
    environment = _find_default(progress) if name is None else _find_by_name(name, progress)
    if must_be_ready:
        check_is_ready(environment)
    return environment


def check_is_ready(environment: Environment) -> None:
    """Refuse an environment that was only half built."""
    if not environment.is_ready:
        raise TfenvError(
            f"The environment {environment.name} is unfinished, because a command was interrupted",
            hint=f"Run that command again, or delete it with `tfenv remove {environment.name}`.",
        )


def list_ready_environments() -> list[Environment]:
    """Return every finished environment, oldest first."""
    return [environment for environment in store.list_environments() if environment.is_ready]


def find_current_project_dir() -> Path | None:
    """Return the folder of the project that the user is in, even if its file is broken."""
    from tfenv.project.file import find_project_file  # a TOML parser is slow to import, and a name needs none

    try:
        start = Path.cwd()
    except OSError:
        return None  # the working folder was deleted
    for folder in (start, *start.parents):
        if find_project_file(folder):
            return folder
    return None


def find_project_environment(directory: Path, progress: Progress) -> Environment:
    """Return the environment of the project in this folder, or raise an error if it has none."""
    environment = store.find_project_environment(directory, wait_with=progress)
    if environment is not None:
        return environment
    hint = "Run `tfenv create`."
    earlier = store.select_newest(store.list_left_behind(directory), cpu_form=False)
    if earlier:
        command = quote_command(["tfenv", "create", "--prefix", earlier.prefix])
        hint += (
            f" The environment {earlier.name} was made for an earlier folder with this name. "
            f"To use it for this project, run `{command}`."
        )
    raise BadRequest(f"The project in {directory} has no environment yet", hint=hint)


def find_project_of(environment: Environment, progress: Progress) -> Path | None:
    """Return the folder of an environment's project, and note it in the environment's record.

    If the project has moved, look for it in the working folder.
    """
    if environment.record.project is None:
        return None
    if store.has_marker_in_place(environment.record):
        return Path(environment.record.project)
    directory = store.find_linked_folder(environment.record) or find_current_project_dir()
    if directory is None or environment not in store.attach_project_environments(directory, progress):
        return None
    return store.real_path(directory)


@contextmanager
def changing(environment: Environment, progress: Progress) -> Iterator[Environment]:
    """Keep other runs of tfenv away from the environment, and yield it as it is at that moment.

    Another run may have changed or removed it while this one waited, so its record is read again.
    """
    with store.exclusive_access(environment, progress):
        yield _find_by_name(str(environment.prefix), progress)


def _find_by_name(name: str, progress: Progress) -> Environment:
    environment = store.find_environment(name, wait_with=progress)
    if environment is not None:
        return environment
    nearest = find_nearest_name(name, [known.name for known in store.list_environments()])
    hint = f"Did you mean `{nearest}`?" if nearest else "`tfenv list` shows the environments that tfenv made."
    if os.path.isdir(name):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        raise BadRequest(f"tfenv did not make the folder {name}", hint=hint)
    raise BadRequest(f"There is no environment named {name!r}", hint=hint)


def _find_default(progress: Progress) -> Environment:
    directory = find_current_project_dir()
    if directory is not None:
        return find_project_environment(directory, progress)
    ready = list_ready_environments()
    if not ready:
        raise BadRequest("tfenv has made no environment yet", hint="Make one with `tfenv create`.")
    newest = ready[-1]
    if len(ready) > 1:
        progress.note(f"Using {newest.name}, the newest environment.")
    return newest
