"""This module finds the packages that a project's other files take from somewhere else than the public index.

`readers/indexes.py` does the same within one file. A name in `matrices/import-names.toml` is known to be
public, so a README that installs it from a mirror changes nothing.
"""

import posixpath
from collections.abc import Iterable, Iterator, Sequence

from tfenv.importer.dependency import Dependency
from tfenv.importer.display import shorten
from tfenv.importer.evidence.model import Evidence
from tfenv.importer.model import DependencyFile, FileKind, UnusedIndex
from tfenv.importer.readers.indexes import drop_private_package, list_unusable_indexes
from tfenv.importer.stated_versions import names_python, names_tensorflow
from tfenv.matrix.import_names import is_known_package
from tfenv.util.requirement_lines import normalize_name


def drop_private_lines(file: DependencyFile) -> Iterator[Dependency]:
    """Yield the lines of a file other than the main one. Each that may be private comes back dropped."""
    indexes = list_unusable_indexes(file.dependencies)
    for line in file.dependencies:
        if is_known_package(line.name):
            # An install command's index is most often a mirror. A list or a lock means what it says.
            if not (line.private_source and file.kind > FileKind.LIST):
                yield line
        elif indexes and _is_looked_up(line):
            yield drop_private_package(line, shorten(indexes[0].url) or "local files")
        else:
            yield line


def find_indexes_of_other_files(evidence: Evidence, packages: Sequence[Dependency]) -> Iterator[UnusedIndex]:
    """Yield each index from which another file takes a package that tfenv is about to look up."""
    names = {line.name for line in packages if _is_looked_up(line) and not is_known_package(line.name)}
    for file in evidence.other_files:
        sources = [line.private_source for line in drop_private_lines(file) if line.name in names]
        for source in filter(None, dict.fromkeys(sources)):
            yield UnusedIndex(str(evidence.place_of(file)), shorten(source))


def list_local_names(evidence: Evidence) -> set[str]:
    """Return the packages that some file takes from a folder, as in `-e ../lab`."""
    lines = [*evidence.main_lines, *(line for file in evidence.other_files for line in file.dependencies)]
    names = list_names_in_addresses(line.local_path for line in lines)
    return {name for name in names if not is_known_package(name)}


def list_names_in_addresses(addresses: Iterable[str]) -> set[str]:
    """Return the likely names of the packages at some addresses or paths: `lab` for `../lab.git@v1`."""
    names = set()
    for address in addresses:
        path = address.partition("#")[0].partition("[")[0].replace("\\", "/").rstrip("/")
        last_part = posixpath.basename(path).partition("@")[0]
        names.add(normalize_name(last_part.removesuffix(".git")))
    return names - {""}


def _is_looked_up(line: Dependency) -> bool:
    if line.dropped or line.url or names_tensorflow(line) or names_python(line):
        return False
    return bool(line.name)
