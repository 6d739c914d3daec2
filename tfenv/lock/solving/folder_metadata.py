"""This module learns the name, version and requirements of the package in a local folder.

They are read from `pyproject.toml` if it states all of them. Only otherwise does `folder_build` run.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.matrix.distributions import is_tensorflow_wheel
from tfenv.network.settings import NetworkSettings
from tfenv.progress import Progress
from tfenv.project.file import find_project_file
from tfenv.project.local_packages import identify_package, read_folder_tables
from tfenv.project.sources import Sources
from tfenv.request import LocalPackage

_NEEDED_FIELDS = ("version", "requires-python", "dependencies", "optional-dependencies")


@dataclass(frozen=True)
class FolderMetadata:
    """What a local package says about itself."""

    local: LocalPackage  # with its name filled in
    version: Version
    python: SpecifierSet
    requires: tuple[Requirement, ...]  # as in a wheel, where the lines of an extra have a marker
    provided_extras: tuple[str, ...]
    sources: Sources  # where its pyproject.toml says that those requirements come from

    @property
    def title(self) -> str:
        """How a message names the package, such as `your package tools (in ../tools)`."""
        place = "" if self.local.path == "." else f" (in {self.local.path})"
        return f"your package {self.local.name}{place}"


@dataclass(frozen=True)
class FolderReader:
    """What the folders of one solve have in common."""

    project_dir: Path
    settings: NetworkSettings
    progress: Progress

    def read_all(self, local_packages: Sequence[LocalPackage]) -> list[FolderMetadata]:
        """Read each folder, in the order of their paths. Raise BadRequest if two hold the same package."""
        folders: dict[str, FolderMetadata] = {}
        for local in sorted(local_packages, key=lambda local: local.path):
            folder = self._read(local)
            _check_folder(folder)
            twin = folders.get(folder.local.name)
            if twin:
                raise BadRequest(
                    f"The folders {twin.local.path} and {local.path} both hold the package {twin.local.name}",
                    hint="An environment can hold only one of them. Leave the other out, or change its name.",
                )
            folders[folder.local.name] = folder
        return list(folders.values())

    def _read(self, local: LocalPackage) -> FolderMetadata:
        path = self.project_dir / local.path
        tables = read_folder_tables(path)
        _name, fingerprint = identify_package(path, tables)  # it refuses a folder that holds no package
        sources = Sources(tables)
        sources.check_indexes()  # a build would ask an index too
        project = tables.get_table("project")
        try:
            if project and not any(map(tables.is_dynamic, _NEEDED_FIELDS)):
                folder = _from_project_table(local, project, sources)
            else:
                folder = self._build(local, path, sources)
        except KeyError as error:
            raise BadRequest(
                f"{tables.path} has no `{error.args[0]}` under [project]",
                hint='A package needs both a name and a version, such as `version = "0.1"`.',
            ) from None
        except (ValueError, TypeError, AttributeError) as error:
            raise BadRequest(
                f"The package in {path} has a name, a version or a requirement that is not valid",
                context=str(error),
                hint="Correct it in the files of that package.",
            ) from None
        is_project_file = local.path == "." and find_project_file(path) == tables.path
        if is_project_file and fingerprint != local.fingerprint and not tables.is_dynamic("dependencies"):
            return _without_project_requirements(folder)
        return folder

    def _build(self, local: LocalPackage, path: Path, sources: Sources) -> FolderMetadata:
        from tfenv.lock.solving.folder_build import build_metadata  # its parser is slow to import

        with self.progress.step(f"Asking {local.name or local.path} for its requirements"):
            metadata = build_metadata(path, local.path, self.settings)
        return FolderMetadata(
            local=replace(local, name=canonicalize_name(metadata.get("name", ""), validate=True)),
            version=Version(metadata.get("version", "")),
            python=SpecifierSet(metadata.get("requires_python", "")),
            requires=tuple(_parse_lines(metadata.get("requires_dist", []))),
            provided_extras=tuple(map(canonicalize_name, metadata.get("provides_extra", []))),
            sources=sources,
        )


def _without_project_requirements(folder: FolderMetadata) -> FolderMetadata:
    """Leave out what the request itself says: the dependencies, the TensorFlow and the Python.

    A command that changes the project file solves before it writes, so the file still has the old ones.
    """
    requires = []
    for requirement in folder.requires:
        is_in_extra = "extra ==" in str(requirement.marker)
        if is_in_extra and not is_tensorflow_wheel(canonicalize_name(requirement.name)):
            requires.append(requirement)
    return replace(folder, python=SpecifierSet(), requires=tuple(requires))


def _from_project_table(local: LocalPackage, project: Mapping[str, Any], sources: Sources) -> FolderMetadata:
    requires = _parse_lines(project.get("dependencies", []))
    extras = project.get("optional-dependencies", {})
    for extra, lines in extras.items():
        for requirement in _parse_lines(lines):
            in_extra = f"extra == '{canonicalize_name(extra, validate=True)}'"
            marker = f"({requirement.marker}) and {in_extra}" if requirement.marker else in_extra
            requirement.marker = Marker(marker)
            requires.append(requirement)
    return FolderMetadata(
        local=replace(local, name=canonicalize_name(project["name"], validate=True)),
        version=Version(project["version"]),
        python=SpecifierSet(project.get("requires-python", "")),
        requires=tuple(requires),
        provided_extras=tuple(map(canonicalize_name, extras)),
        sources=sources,
    )


def _parse_lines(lines: object) -> list[Requirement]:
    if not isinstance(lines, list):
        raise TypeError(f"{lines!r} is not a list of requirements")
    return [Requirement(line) for line in lines]


def _check_folder(folder: FolderMetadata) -> None:
    if is_tensorflow_wheel(folder.local.name):
        raise BadRequest(
            f"The package in {folder.local.path} is named {folder.local.name}, which is TensorFlow",
            hint="Give your package another name.",
        )
    for extra in folder.local.extras:
        if canonicalize_name(extra) not in folder.provided_extras:
            known = ", ".join(folder.provided_extras)
            raise BadRequest(
                f"There is no extra named {extra} in {folder.title}",
                hint=f"Choose from: {known}." if known else f"It has no extras, so leave `[{extra}]` out.",
            )
