"""This module learns the dependencies of an index's source packages, so that uv need not build them.

uv would run each build script with tfenv's own Python and today's tools. Here it runs with the planned
Python and the tools of its own time, and the cache keeps the answer.
"""

import hashlib
import json
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.metadata import parse_email

from tfenv.lock.building.metadata import repair_requirement
from tfenv.lock.building.tool_choice import SOURCE_RECIPE
from tfenv.lock.solving.build_python import BUILDS_FOLDER, provide_build_python
from tfenv.lock.solving.uv_errors import BuildFailed
from tfenv.lock.tool_errors import explain_network_failure
from tfenv.matrix.data_files import read_shipped
from tfenv.network.settings import NetworkSettings
from tfenv.platforms import current_platform
from tfenv.target import Target
from tfenv.util.files import delete_tree, write_atomically
from tfenv.util.paths import cache_dir
from tfenv.util.requirement_lines import is_valid_name
from tfenv.util.workers import StopSignal

if TYPE_CHECKING:
    from tfenv.network.index_pages import IndexFile

_COMPILED_SUFFIXES = {".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90"}
_FOLDERS_NOT_BUILT = {"doc", "docs", "example", "examples", "test", "tests"}

# The output of each build that has failed in this process, since one lock runs the resolver many times.
_failed_builds: dict[Path, str] = {}


@dataclass(frozen=True)
class SourceMetadata:
    """What the resolver and the user need to know of a source package."""

    name: str
    version: str
    requires: list[str]
    extras: list[str]
    has_compiled_code: bool = False


@cache
def known_source_packages() -> dict[tuple[str, str], SourceMetadata]:
    """Return, by name and version, the source packages that old releases of TensorFlow need."""
    packages = {}
    for release, requires in read_shipped(SOURCE_RECIPE)["requires"].items():
        name, version = release.split()
        packages[name, version] = SourceMetadata(name, version, requires, extras=[])
    return packages


def read_learned_metadata(target: Target, settings: NetworkSettings) -> dict[tuple[str, str], SourceMetadata]:
    """Return, by name and version, what earlier builds with this Python have shown."""
    learned = {}
    for path in _metadata_folder(target, settings).glob("*.json"):
        with suppress(OSError, ValueError, TypeError):  # the package of a damaged file is built again
            metadata = SourceMetadata(**json.loads(path.read_bytes()))
            learned[metadata.name, metadata.version] = metadata
    return learned


def learn_metadata(name: str, version: str, target: Target, settings: NetworkSettings) -> bool:
    """Run a release's build script, and keep what it shows. Raise BuildFailed if the script fails.

    Return False if no index has a page that lists the release's source archive.
    """
    # These are slow to import, and most locks build nothing.
    from filelock import FileLock

    from tfenv.lock.building.source_project import BuildError
    from tfenv.network.index_pages import find_source_archive

    archive = find_source_archive(name, version, settings)
    if archive is None:
        return False
    path = _metadata_folder(target, settings) / f"{name}@{version}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):  # the other platforms of a lock need the same answer
        if path in _failed_builds:
            raise BuildFailed(f"{name}=={version}", _failed_builds[path])
        if (name, version) in read_learned_metadata(target, settings):
            return True
        try:
            metadata = _build_metadata(name, version, archive, target, settings)
        except BuildError as failure:
            if failure.needs_network:
                raise explain_network_failure("the package index", failure.output) from None
            _failed_builds[path] = failure.output
            raise BuildFailed(f"{name}=={version}", failure.output) from None
        write_atomically(path, json.dumps(asdict(metadata)))
    return True


def _metadata_folder(target: Target, settings: NetworkSettings) -> Path:
    """Return the folder of the answers. Another index may have another package under the same name."""
    key = json.dumps([str(target.python), current_platform(), settings.index, settings.extra_indexes])
    return cache_dir() / BUILDS_FOLDER / f"metadata-{hashlib.sha256(key.encode()).hexdigest()[:16]}"


def _build_metadata(
    name: str, version: str, archive: "IndexFile", target: Target, settings: NetworkSettings
) -> SourceMetadata:
    from tfenv.lock.building.source_project import SourceProject  # slow to import

    scratch = Path(tempfile.mkdtemp(prefix="tfenv-build-"))
    try:
        root = _download_and_unpack(archive, scratch, settings)
        python = provide_build_python(target, settings)
        project = SourceProject(
            root=root,
            published=archive.uploaded,
            python=python.path,
            python_version=python.version,
            settings=settings,
        )
        fields, _unknown_fields = parse_email(project.build_metadata(scratch))
        return SourceMetadata(
            name,
            version,
            requires=list(filter(None, map(repair_requirement, fields.get("requires_dist", [])))),
            extras=list(filter(is_valid_name, fields.get("provides_extra", []))),
            has_compiled_code=_has_compiled_code(root),
        )
    finally:
        delete_tree(scratch)


def _download_and_unpack(archive: "IndexFile", scratch: Path, settings: NetworkSettings) -> Path:
    """Return the root of a source archive, after checking it against the hash that its index gives."""
    # These are slow to import.
    from tfenv.lock.building.source_project import BuildError, find_project_root
    from tfenv.util.member_writer import BadArchive
    from tfenv.util.unpack import unpack

    try:
        with settings.open_session(retries=4) as session:
            response = session.get(archive.url, headers={"Accept-Encoding": "identity"})
            response.raise_for_status()
    except OSError as error:
        raise explain_network_failure(archive.filename, settings.redact(str(error))) from None
    if archive.sha256 and hashlib.sha256(response.content).hexdigest() != archive.sha256:
        raise explain_network_failure(
            archive.filename, "The file does not have the hash that its index gives."
        )
    path = scratch / f"archive{Path(archive.filename).suffix}"
    path.write_bytes(response.content)
    folder = scratch / "source"
    folder.mkdir()
    try:
        unpack(path, folder, StopSignal())
    except BadArchive as error:
        raise BuildError(f"Cannot unpack {archive.filename}: {error}") from None
    return find_project_root(folder)


def _has_compiled_code(root: Path) -> bool:
    sources = [path.relative_to(root) for path in root.rglob("*") if path.suffix in _COMPILED_SUFFIXES]
    return any(_FOLDERS_NOT_BUILT.isdisjoint(path.parts) for path in sources)
