"""This module says where lock files go, and reads the ones that are already there.

A project has up to two lock files, one for each back end: `conda-lock.yml` and `pylock.toml`.
"""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.lock.model import Lock
from tfenv.lock.storage import ConflictedLock, lock_name, read_lock
from tfenv.platforms import current_platform
from tfenv.request import Backend

_BACKEND_BY_SUFFIX: dict[str, Backend] = {".toml": "pip", ".yml": "conda", ".yaml": "conda"}


def read_locks_in(directory: Path) -> dict[Path, Lock]:
    """Return the locks that this folder holds under their usual names. A damaged one is an error."""
    return {path: read_lock(path) for path in _usual_paths(directory) if path.exists()}


def find_lock_for_this_machine(locks: Mapping[Path, Lock]) -> Path | None:
    """Return the path of the first lock that covers this machine's platform."""
    for path, lock in locks.items():
        if current_platform() in lock.platform_names:
            return path
    return None


@dataclass(frozen=True)
class LockDestination:
    """Locks are written either to a folder, under their usual names, or to one file that the user named."""

    directory: Path
    file: Path | None = None
    conflicted: tuple[Path, ...] = ()  # the files with a git merge conflict that are to be written again

    @classmethod
    def from_output(cls, output: str) -> "LockDestination":
        """Read the value of `--output`. It names a folder if that exists, or if it ends in a slash."""
        path = Path(os.path.expanduser(output)).absolute()  # noqa: PTH111 - Path.expanduser can raise
        if path.is_dir() or output.endswith(("/", os.sep)):
            return cls(path)
        return cls(path.parent, path)

    @property
    def implied_backend(self) -> Backend | None:
        """The back end that the ending of the file's name suggests, such as pip for `.toml`."""
        return _BACKEND_BY_SUFFIX.get(self.file.suffix.lower()) if self.file else None

    def read_existing(self, *, force: bool) -> dict[Path, Lock]:
        """Return the locks that are here already.

        In a folder, a file that cannot be read is passed over: `choose_paths` refuses it later if it is
        in the way. A file that the user named is passed over only with `force`. A merge conflict is an
        error, unless the file is among the `conflicted`.
        """
        paths = [self.file] if self.file else _usual_paths(self.directory)
        locks = {}
        for path in paths:
            if not path.exists() or path in self.conflicted:
                continue
            try:
                locks[path] = read_lock(path)
            except ConflictedLock:
                raise
            except BadRequest:
                if self.file and not force:
                    raise
        return locks

    def choose_paths(self, backends: Collection[Backend], *, force: bool) -> dict[Backend, Path]:
        """Return the file for each back end. Without `force`, refuse one that is not tfenv's to replace."""
        if self.file and len(backends) > 1:
            raise BadRequest(
                "These platforms need two locks, one for conda and one for pip, but you named one file",
                hint="Give `--output` a folder, or choose one format with `--format pip`.",
            )
        paths = {backend: self._path_for(backend) for backend in sorted(backends)}
        for path in paths.values():
            may_overwrite = path in self.conflicted or (force and path.is_file())
            if path.exists() and not may_overwrite:
                read_lock(path)  # it raises an error that says why the file is not a lock of tfenv's
        return paths

    def _path_for(self, backend: Backend) -> Path:
        return self.file or self.directory / lock_name(backend)


def _usual_paths(directory: Path) -> list[Path]:
    return [directory / lock_name("conda"), directory / lock_name("pip")]
