"""The shared libraries that make up a CUDA stack, from `matrices/libraries.toml`."""

from dataclasses import dataclass
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.util.files import read_toml
from tfenv.util.paths import shipped_data_dir, team_data_dir

_FORMAT = 1
_HINT = "Write its rows like those of tfenv's own matrices/libraries.toml."


@dataclass(frozen=True)
class Library:
    name: str  # what the loader is asked for
    component: str
    required: bool
    part: bool  # cuDNN loads it late
    version_function: str | None
    check_function: str | None


def stack_libraries(cuda: Version | None, cudnn: Version | None, system: str) -> tuple[Library, ...]:
    """Each comes after those that it depends on. A version that has no row gives none."""
    if cuda is None:
        return ()
    return _libraries("cuda", cuda, system) + (_libraries("cudnn", cudnn, system) if cudnn else ())


def _libraries(kind: str, version: Version, system: str) -> tuple[Library, ...]:
    for folder in filter(None, (team_data_dir(), shipped_data_dir())):
        path = folder / "matrices" / "libraries.toml"
        if not path.is_file():
            continue
        document = read_toml(path, hint=_HINT)
        if document.get("format", _FORMAT) != _FORMAT:
            raise BadRequest(f"{path} is not of format {_FORMAT}", hint="Upgrade tfenv.")
        try:
            for row in document.get(kind, ()):
                if version in SpecifierSet(row["versions"]):
                    return tuple(
                        _library(entry, version, system) for entry in row["libraries"] if system in entry
                    )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise BadRequest(f"{path} has a faulty [[{kind}]] row: {error!r}", hint=_HINT) from error
    return ()


def _library(entry: dict[str, Any], version: Version, system: str) -> Library:
    return Library(
        name=entry[system].replace("{minor}", str(version.minor)),
        component=str(entry["component"]),
        required=not entry.get("optional"),
        part=bool(entry.get("part")),
        version_function=str(entry.get("version", "")) or None,
        check_function=str(entry.get("check", "")) or None,
    )
