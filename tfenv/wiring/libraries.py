"""This module lists the shared libraries of each CUDA and cuDNN, from `matrices/libraries.toml`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.matrix.data_files import data_folders, read_data_file

_HINT = "Write its rows like those of tfenv's own matrices/libraries.toml."


@dataclass(frozen=True)
class Library:
    """A shared library that TensorFlow loads to use an NVIDIA card. The probe is sent these fields."""

    name: str  # what the loader is asked for, such as "libcudnn.so.8"
    component: str  # the same on every system, such as "cudnn"
    required: bool  # False if TensorFlow trains without it
    part: bool  # a part of cuDNN, which cuDNN's main library loads on first use
    version_function: str | None  # the library's own function that gives its version
    check_function: str | None  # for a part, the main library's function that loads it and checks its version


def stack_libraries(cuda: Version | None, cudnn: Version | None, system: str) -> tuple[Library, ...]:
    """Return the libraries of this CUDA and cuDNN, each after those that it depends on.

    A version that the matrix has no row for gives none.
    """
    if cuda is None:
        return ()
    libraries = _read_libraries("cuda", cuda, system)
    if cudnn is not None:
        libraries += _read_libraries("cudnn", cudnn, system)
    return tuple(libraries)


def _read_libraries(table: str, version: Version, system: str) -> list[Library]:
    """Return the libraries in the first row for this version. A team's rows come before tfenv's own."""
    for folder in reversed(data_folders()):
        file = read_data_file(folder, "matrices/libraries.toml", hint=_HINT)
        if file is None:
            continue
        try:
            for row in file.content.get(table, ()):
                if version in SpecifierSet(row["versions"]):
                    entries = [entry for entry in row["libraries"] if system in entry]
                    return [_parse_library(entry, version, system) for entry in entries]
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise BadRequest(f"{file.path} has an invalid [[{table}]] row: {error!r}", hint=_HINT) from error
    return []


def _parse_library(entry: Mapping[str, Any], version: Version, system: str) -> Library:
    return Library(
        name=entry[system].replace("{minor}", str(version.minor)),
        component=str(entry["component"]),
        required=not entry.get("optional"),
        part=bool(entry.get("part")),
        version_function=str(entry.get("version", "")) or None,
        check_function=str(entry.get("check", "")) or None,
    )
