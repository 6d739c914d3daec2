"""This module finds environments by name, by folder or by project.

Every look-up first undoes an interrupted replacement. One that is given `progress` also waits for
a replacement that another run has under way.
"""

import os
from contextlib import suppress
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.progress import Progress
from tfenv.store.environment import Environment
from tfenv.store.locking import recover_interrupted
from tfenv.store.names import is_valid_name
from tfenv.store.paths import named_prefix, real_path
from tfenv.store.registry import list_prefixes


def list_environments() -> list[Environment]:
    """Return every environment, unfinished ones included, oldest first."""
    creation_times = {}
    for prefix in sorted(list_prefixes()):
        with suppress(BadRequest, OSError):  # one unreadable record must not hide the others
            environment = recover_interrupted(prefix)
            if environment is not None:
                _ = environment.record  # this raises if it is unreadable
                creation_times[environment] = environment.record_file.stat().st_mtime_ns
    return sorted(creation_times, key=lambda environment: creation_times[environment])


def find_environment(name_or_dir: str | Path, progress: Progress | None = None) -> Environment | None:
    """Return the environment that has this name, or else the one in this folder."""
    text = os.fspath(name_or_dir)
    if not text:
        return None
    if is_valid_name(text):
        environment = recover_interrupted(named_prefix(text), progress)
        if environment is not None:
            return environment
        # An environment that was made with `--prefix` has a name too, but only in its record.
        for candidate in reversed(list_environments()):
            if candidate.name == text:
                return recover_interrupted(candidate.prefix, progress)
    return recover_interrupted(real_path(Path(text)), progress)


def find_project_environment(directory: Path, progress: Progress | None = None) -> Environment | None:
    """Return the newest environment that was made for the project in this folder."""
    project = str(real_path(directory))
    for environment in reversed(list_environments()):
        if environment.record.project == project:
            return recover_interrupted(environment.prefix, progress)
    return None


def get_name_or_prefix(environment: Environment) -> str | Path:
    """Return what the user must type for an environment: its name, unless that would find another."""
    if find_environment(environment.name) == environment:
        return environment.name
    return environment.prefix
