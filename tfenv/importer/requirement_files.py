"""This module reads a requirements file for `tfenv add -r`. Unlike an import, it changes no version."""

import os
from dataclasses import dataclass
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.display import make_printable, shorten
from tfenv.importer.model import FileKind
from tfenv.importer.normalize import merge_duplicates
from tfenv.importer.readers.file_names import classify
from tfenv.importer.readers.indexes import list_unusable_indexes, refuse_index
from tfenv.importer.readers.local_lines import locate_local_path
from tfenv.importer.readers.requirements_txt import PIP_OPTION, read_requirements_txt
from tfenv.matrix.versions import ranges_overlap
from tfenv.project.local_packages import split_folder_and_extras
from tfenv.util.requirement_lines import is_archive
from tfenv.util.text import read_text

_OTHER_FORMATS = (".toml", ".yml", ".yaml", ".cfg", ".py", ".ipynb", ".lock", "pipfile")


@dataclass(frozen=True)
class RequirementFile:
    """What a requirements file asks for, with the files that it includes."""

    packages: tuple[str, ...]
    folders: tuple[Path, ...]  # for `read_local_package`; a name may end in extras, as in `lab[test]`
    notes: tuple[str, ...]  # whole sentences about the lines that were not used


def read_requirement_file(path: Path) -> RequirementFile:
    """Read a file in pip's format. Raise BadRequest for a line whose loss would change what is installed."""
    if _has_other_format(path):
        raise BadRequest(
            f"{path} is not a requirements file in pip's format",
            hint="To start a project from that file, use `tfenv init --from FILE`.",
        )

    packages, folders, notes = [], [], []
    for line in read_requirements_txt(path, read_text(path)):
        if line.local_path:
            local_path = _locate(line, path)
            if is_archive(local_path.name):
                packages.append(_as_file_requirement(line, local_path, path))
            else:
                folders.append(local_path)
        elif not line.dropped:
            packages.append(line)
        else:
            _check_can_be_ignored(line, path)
            notes.append(f"tfenv ignores the option `{shorten(line.original_text)}` in {path}.")

    _check_lines_agree(packages, path)
    lines = [package.line for package in merge_duplicates(packages) if not package.dropped]
    return RequirementFile(tuple(lines), tuple(dict.fromkeys(folders)), tuple(notes))


def _has_other_format(path: Path) -> bool:
    named_file = classify(path.name)
    is_script_or_page = named_file is not None and named_file.kind > FileKind.LIST and path.suffix != ".txt"
    return is_script_or_page or path.name.lower().endswith(_OTHER_FORMATS)


def _locate(line: Dependency, file: Path) -> Path:
    """Return a line's path. As for pip, it starts from the working folder, if it exists there."""
    from_working_folder = locate_local_path(line, Path(file.name))
    folder, _extras = split_folder_and_extras(str(from_working_folder))
    return from_working_folder if os.path.lexists(folder) else locate_local_path(line, file)


def _as_file_requirement(line: Dependency, archive: Path, file: Path) -> Dependency:
    if not line.name or not os.path.isfile(archive):  # noqa: PTH113 - Path.is_file raises on a long name
        raise _line_error(line, file, "it is not the file of a package")
    address = Path(os.path.realpath(archive)).as_uri()
    return Dependency(line.original_text, line.name, extras=line.extras, marker=line.marker, url=address)


def _check_can_be_ignored(line: Dependency, file: Path) -> None:
    """Refuse a dropped line, unless it is an option that cannot send a private name to the public index."""
    unusable_indexes = list_unusable_indexes([line])
    if unusable_indexes:
        raise refuse_index(unusable_indexes[0], file)
    if not line.index and line.reasons != (PIP_OPTION,):
        raise _line_error(line, file, line.reasons[0])


def _check_lines_agree(packages: list[Dependency], file: Path) -> None:
    first_lines: dict[tuple[str, str], Dependency] = {}
    for package in packages:
        first = first_lines.setdefault((package.name or package.url, package.marker), package)
        if not ranges_overlap(first.specifier, package.specifier):
            raise _line_error(package, file, f"another line asks for {first.line}")


def _line_error(line: Dependency, file: Path, reason: str) -> BadRequest:
    return BadRequest(
        make_printable(f"tfenv cannot use the line `{shorten(line.original_text)}` in {file}: {reason}"),
        hint="Correct the line, or delete it.",
    )
