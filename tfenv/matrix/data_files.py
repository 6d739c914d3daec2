"""This module reads the TOML files in `matrices/` and `recipes/`: tfenv's own, and a team's.

A team can override tfenv's files with a folder of its own, which `TFENV_MATRIX_DIR` or the project's file
names. That folder is the team data.

A file's name is relative to the folder that holds those two, as in `recipes/caps.toml`. Each file is parsed
once and then shared, so a caller must not change what it gets.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import tomli

from tfenv.errors import BadRequest
from tfenv.util.documents import read_toml
from tfenv.util.paths import shipped_data_dir, team_data_dir

FORMAT = 1  # the value of each file's `format` key

_REINSTALL_HINT = "Install tfenv again."


class DataFile(NamedTuple):
    """A parsed file, with its path for messages."""

    path: Path
    content: Mapping[str, Any]  # without the `format` key


@cache  # some callers ask once for each package
def read_shipped(name: str) -> Mapping[str, Any]:
    """Return the content of one of tfenv's own files. Use this for a file that a team cannot override."""
    return _read_shipped_file(shipped_data_dir() / name).content


def data_folders() -> list[Path]:
    """Return tfenv's own data folder, and after it the team's if there is one."""
    team_folder = team_data_dir()
    if team_folder is None:
        return [shipped_data_dir()]
    return [shipped_data_dir(), team_folder]


def read_data_file(folder: Path, name: str, *, hint: str) -> DataFile | None:
    """Read a file from one of the `data_folders()`. Return None if a team's folder does not have it.

    The hint tells a team how to correct a file that is not valid TOML.
    """
    path = folder / name
    if folder == shipped_data_dir():
        return _read_shipped_file(path)
    if not path.exists():
        return None
    status = path.stat()
    return _read_team_file(path, hint, (status.st_mtime_ns, status.st_size))


def read_data_files(folder: Path, *patterns: str, hint: str) -> list[DataFile]:
    """Read the files in one of the `data_folders()` that match these glob patterns, pattern by pattern."""
    files = []
    for pattern in patterns:
        for path in sorted(folder.glob(pattern)):
            file = read_data_file(folder, str(path.relative_to(folder)), hint=hint)
            if file is not None:
                files.append(file)
    return files


@cache
def _read_shipped_file(path: Path) -> DataFile:
    """Read one of tfenv's own files. They are UTF-8, which saves the slow detection of an encoding."""
    try:
        document = tomli.loads(path.read_text(encoding="utf-8"))
    except OSError as error:
        raise BadRequest(f"Cannot read {path}: {error.strerror}", hint=_REINSTALL_HINT) from error
    except ValueError as error:
        raise BadRequest(f"{path} is not valid TOML: {error}", hint=_REINSTALL_HINT) from error
    return _to_data_file(path, document)


@cache
def _read_team_file(path: Path, hint: str, _revision: tuple[int, int]) -> DataFile:
    """Read a team's file. The revision is part of the cache's key, so that an edited file is read again."""
    return _to_data_file(path, read_toml(path, hint=hint))


def _to_data_file(path: Path, document: dict[str, Any]) -> DataFile:
    """Take the `format` key out of a parsed file, and refuse a format that this tfenv cannot read."""
    file_format = document.pop("format", FORMAT)
    if file_format != FORMAT:
        raise BadRequest(
            f"{path} has format {file_format!r}, and this tfenv reads format {FORMAT}", hint="Upgrade tfenv."
        )
    return DataFile(path, document)
