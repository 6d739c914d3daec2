"""This module finds environments by name or by folder.

Every look-up first undoes an interrupted replacement. Another run may be replacing the environment at
that moment. A look-up that is given `wait_with` reports that to it, and waits for the other run.
"""

import os
from contextlib import suppress
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.progress import Progress
from tfenv.store.environment import Environment
from tfenv.store.file_locks import recover_and_find
from tfenv.store.names import is_valid_name
from tfenv.store.paths import named_prefix, real_path
from tfenv.store.registry import list_prefixes


def list_environments() -> list[Environment]:
    """Return every environment, unfinished ones included, oldest first."""
    creation_times = {}
    for prefix in sorted(list_prefixes()):
        with suppress(BadRequest, OSError):  # one unreadable record must not hide the others
            environment = recover_and_find(prefix)
            if environment is not None:
                _ = environment.record  # this raises if it is unreadable
                creation_times[environment] = environment.record_file.stat().st_mtime_ns
    return sorted(creation_times, key=lambda environment: creation_times[environment])


def find_environment(name_or_dir: str | Path, *, wait_with: Progress | None = None) -> Environment | None:
    """Return the environment that has this name, or else the one in this folder."""
    text = os.fspath(name_or_dir)
    if not text:
        return None
    if is_valid_name(text):
        environment = recover_and_find(named_prefix(text), wait_with=wait_with)
        if environment is not None:
            return environment
        # An environment that was made with `--prefix` has a name too, but only in its record.
        for candidate in reversed(list_environments()):
            if candidate.name == text:
                return recover_and_find(candidate.prefix, wait_with=wait_with)
    return recover_and_find(real_path(Path(text)), wait_with=wait_with)


def get_name_or_prefix(environment: Environment) -> str | Path:
    """Return what the user must type for an environment: its name, unless that would find another."""
    if find_environment(environment.name) == environment:
        return environment.name
    return environment.prefix
