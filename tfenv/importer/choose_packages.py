"""This module lists the packages that a project needs, whichever TensorFlow it gets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tfenv.importer.conda_lines import keep_conda_packages, list_needed_programs
from tfenv.importer.dependency import Dependency
from tfenv.importer.display import shorten
from tfenv.importer.evidence.model import Evidence
from tfenv.importer.model import FileKind, UnusedIndex
from tfenv.importer.normalize import normalize_dependencies, use_published_name
from tfenv.importer.private_names import drop_private_lines, list_local_names, list_names_in_addresses
from tfenv.importer.readers.indexes import list_unusable_indexes, refuse_index
from tfenv.importer.stated_versions import names_python, names_tensorflow
from tfenv.importer.unlisted_imports import ImportMatches, match_imports
from tfenv.matrix.model import Matrix
from tfenv.request import Request
from tfenv.util.requirement_lines import normalize_name, parse_conda_name, parse_requirement_name


def choose_packages(
    evidence: Evidence, flags: Request, matrix: Matrix
) -> tuple[list[Dependency], ImportMatches]:
    """Return the main file's packages and those that only the code shows, and what became of each import."""
    lines = [line for line in evidence.main_lines if not names_tensorflow(line) and not names_python(line)]
    listed = normalize_dependencies(keep_conda_packages(lines, matrix))

    # A line that tfenv dropped, such as a private package, must not come back through an import.
    listed_names = {line.name for line in listed if _is_required(line)}
    listed_names |= list_names_in_addresses(line.url for line in listed if not line.name and not line.dropped)
    listed_names.update(map(parse_requirement_name, flags.packages))
    listed_names.update(normalize_name(parse_conda_name(spec)) for spec in flags.conda_packages)
    also_required = list(_list_also_required(evidence, listed_names))
    listed_names.update(line.name for line in also_required)
    imports = match_imports(evidence, listed_names)
    added = normalize_dependencies(keep_conda_packages([*also_required, *imports.added], matrix))
    added_names = {line.name for line in added}
    # An optional line or a constraint has given its version to the added line, and is not dropped after all.
    listed = [line for line in listed if line.name not in added_names or _is_required(line)]

    packages = [_drop_if_overridden(package, flags) for package in (*listed, *added)]
    packages += list_needed_programs(packages, flags.conda_packages)
    return packages, imports


def check_indexes(packages: Sequence[Dependency], file: Path) -> tuple[UnusedIndex, ...]:
    """Return the file's extra indexes that tfenv will not ask. Refuse one that replaces the public index.

    With an extra index, the project's own tool sends every name to the public index too.
    """
    if all(package.dropped or package.url for package in packages):
        return ()  # no name is looked up
    indexes = list_unusable_indexes(packages)
    for index in indexes:
        if index.hides_public_index:
            raise refuse_index(index, file)
    return tuple(UnusedIndex(shorten(file.name), shorten(index.url)) for index in indexes)


def _list_also_required(evidence: Evidence, listed_names: set[str]) -> Iterator[Dependency]:
    """Yield what the project's own package requires, and its main file, unless it is a lock, lacks."""
    if evidence.main_file is None or evidence.main_file.kind == FileKind.LOCK:
        return
    seen_names = listed_names | list_local_names(evidence)
    for file in evidence.other_files:
        if not file.own_name or file.kind != FileKind.LIST or file.path.parent != evidence.root:
            continue
        for line in map(use_published_name, drop_private_lines(file)):
            is_package = line.name and not names_tensorflow(line) and not names_python(line)
            if is_package and _is_required(line) and not line.dropped and line.name not in seen_names:
                seen_names.add(line.name)
                yield replace(line, is_inferred=True, reasons=(f"{evidence.place_of(file)} requires it",))


def _is_required(line: Dependency) -> bool:
    return not line.optional_group and not line.is_constraint


def _drop_if_overridden(package: Dependency, flags: Request) -> Dependency:
    """Drop the project's line for a package that `--with` names too."""
    if package.dropped:
        return package
    for spec in flags.conda_packages:
        if normalize_name(parse_conda_name(spec)) == package.name:
            return package.drop(f"`--with-conda {spec}` takes its place")
    for line in flags.packages:
        if parse_requirement_name(line) == package.name:
            return package.drop(f"`--with {line}` takes its place")
    return package
