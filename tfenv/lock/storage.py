"""This module reads lock files of either format strictly, and writes them whole or not at all.

Each format's reader and writer are imported where they are used, since most commands need at most one.
"""

import re
from dataclasses import replace
from pathlib import Path

from tfenv.errors import BadRequest, TfenvError
from tfenv.lock.formats.conda_import import load_conda_writer
from tfenv.lock.formats.fields import DamagedLock, ForeignLock, MergedLock, NewerLock
from tfenv.lock.model import Lock, PlatformLock
from tfenv.lock.staleness import request_without_credentials
from tfenv.request import Backend, Request
from tfenv.util.documents import MergeConflict, check_no_merge_conflict, read_toml, read_yaml
from tfenv.util.files import write_atomically
from tfenv.util.process import quote_command
from tfenv.util.text import read_text

_HEADER = (
    "# Written by tfenv. Do not edit: `tfenv lock` updates it, and `tfenv create --lock FILE` installs it."
)
_RESTORE_HINT = "Get the file back from git, or write it again with `tfenv lock --force`."

_PYLOCK_KEY = re.compile(r"^[ \t]*lock-version[ \t]*=", re.MULTILINE)
_CONDA_LOCK_KEY = re.compile(r"^metadata[ \t]*:", re.MULTILINE)


class ConflictedLock(BadRequest):
    """A refusal of a lock that git could not merge. `merge_conflicts` can still read its versions."""

    def __init__(self, path: Path, message: str) -> None:
        has_usual_name = path.name in (lock_name("conda"), lock_name("pip"))
        is_found_unasked = has_usual_name and Path.cwd().resolve().is_relative_to(path.parent.resolve())
        command = "tfenv lock" if is_found_unasked else quote_command(["tfenv", "lock", "--lock", path])
        hint = f"Run `{command}`. It writes the file again, and keeps the versions of both sides."
        super().__init__(message, hint=hint)
        self.path = path


def lock_name(backend: Backend) -> str:
    """Return the standard name of a back end's lock file."""
    return "conda-lock.yml" if backend == "conda" else "pylock.toml"


def backend_of(lock: Lock) -> Backend:
    return lock.platforms[0].target.backend


def for_platform(lock: Lock, platform: str) -> PlatformLock:
    """Return one platform's part of a lock, or raise BadRequest if the lock does not cover it."""
    platform_lock = lock.find_platform(platform)
    if platform_lock is None:
        raise BadRequest(
            f"The lock is for {', '.join(lock.platform_names)}, not for {platform}",
            hint=f'Add "{platform}" to `platforms` in the project file, and run `tfenv lock`. '
            f"Outside a project, run `tfenv lock --platform {platform}`.",
        )
    return platform_lock


def read_lock(path: Path) -> Lock:
    """Read a lock that tfenv wrote. Its content decides the format, whatever the file is called."""
    text = read_text(path)
    try:
        check_no_merge_conflict(text, path)
        lock = parse_lock(path, text)
    except MergeConflict as error:
        raise ConflictedLock(path, str(error)) from None
    except MergedLock as error:
        raise ConflictedLock(path, f"{path} was merged by git or edited: {error}") from None
    except NewerLock as error:
        raise newer_format_error(path, error) from None
    except DamagedLock as error:
        raise _damaged_error(path, str(error)) from None
    except ForeignLock:
        raise _no_record_error(path, text) from None
    names = lock.platform_names
    if not names or len(set(names)) != len(names):
        raise _damaged_error(path, "its list of platforms is empty or repeats itself")
    return lock


def read_lock_for_request(path: Path, request: Request) -> tuple[Lock, str]:
    """Read a lock, make it record this request, and return it with its text.

    If it records the request already, the file's own text serves, and no writer has to be imported.
    """
    stored = read_lock(path)
    lock = replace(stored, request=request_without_credentials(request))
    if lock == stored:
        return lock, read_text(path)
    return lock, render_lock(lock)


def write_lock(lock: Lock, path: Path, *, overwrite: bool = False) -> None:
    """Write a lock to a file. Without `overwrite`, replace only a lock that tfenv wrote and can read."""
    if path.exists() and not overwrite and read_lock(path) == lock:
        return
    text = render_lock(lock)
    try:
        write_atomically(path.resolve(), text)
    except OSError as error:
        raise TfenvError(
            f"Cannot write {path}: {error.strerror}",
            hint="Check the folder's permissions and free space, or choose another place with `--output`.",
        ) from error


def render_lock(lock: Lock) -> str:
    """Return the text of a lock's file."""
    if backend_of(lock) == "conda":
        render_conda_lock = load_conda_writer()
        return f"{_HEADER}\n{render_conda_lock(lock)}"
    from tfenv.lock.formats.pylock_writer import render_pylock  # tomlkit is slow to import

    return f"{_HEADER}\n{render_pylock(lock)}"


def parse_lock(path: Path, text: str, *, lenient: bool = False) -> Lock:
    """Hand a file, whose text is given, to the reader of its format. Most callers want `read_lock`."""
    hint = f"The file may be cut off. {_RESTORE_HINT}"
    if _PYLOCK_KEY.search(text):
        from tfenv.lock.formats.pylock_reader import parse_pylock  # saves start-up time

        return parse_pylock(read_toml(path, hint=hint), lenient=lenient)
    if _CONDA_LOCK_KEY.search(text):
        from tfenv.lock.formats.conda_reader import parse_conda_lock  # saves start-up time

        return parse_conda_lock(read_yaml(path, hint=hint), lenient=lenient)
    raise ForeignLock


def newer_format_error(path: Path, error: NewerLock) -> BadRequest:
    return BadRequest(
        f"{path} is in a newer format than this tfenv reads", context=str(error), hint="Upgrade tfenv."
    )


def _no_record_error(path: Path, text: str) -> BadRequest:
    """Explain a file without tfenv's record: either it was cut off early, or another tool wrote it."""
    beginning = text.strip()[: len(_HEADER)]
    if not beginning:
        return _damaged_error(path, "it is empty")
    if _HEADER.startswith(beginning):
        return _damaged_error(path, "the part that tfenv writes is missing")
    command = quote_command(["tfenv", "init", "--from", path])
    return BadRequest(
        f"{path} is not a lock that tfenv wrote",
        hint=f"To start a project from its versions, run `{command}`. "
        "To replace it with a lock from tfenv, run `tfenv lock --force`.",
    )


def _damaged_error(path: Path, reason: str) -> BadRequest:
    return BadRequest(f"{path} is cut off or damaged: {reason}", hint=_RESTORE_HINT)
