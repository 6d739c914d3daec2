"""This module reads setuptools' setup.cfg."""

import configparser
import re
from collections.abc import Iterator
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.display import make_printable
from tfenv.importer.readers.documents import INVALID_FILE_HINT, lookup, mark_optional, table_items
from tfenv.importer.readers.requirements_txt import RequirementsReader, logical_lines
from tfenv.importer.syntax.pip import parse_pip_requirement
from tfenv.importer.syntax.tables import parse_python_range
from tfenv.util.text import read_text

_MAX_ERROR_CHARACTERS = 300

# The end of `>=3.6  ; no wheels later`. configparser leaves such a comment in the value.
_INLINE_COMMENT = re.compile(r"[#;].*", re.DOTALL)


def read_setup_cfg(path: Path) -> Iterator[Dependency]:
    """Yield the Python and the packages in the file, including those of its extras."""
    document = _parse_ini(path)
    python = lookup(document, "options", "python_requires")
    if python:
        versions = _INLINE_COMMENT.sub("", python).strip("\"' \t")
        yield parse_python_range(versions, original_text=f"python_requires = {python}")

    reader = RequirementsReader(path)
    yield from _read_list(lookup(document, "options", "install_requires") or "", reader, path.parent)
    for extra, value in table_items(lookup(document, "options.extras_require")):
        yield from mark_optional(_read_list(value, reader, path.parent), extra)


def _parse_ini(path: Path) -> dict[str, dict[str, str]]:
    """Return the values by section and key. To setuptools, `-` and `_` in a key are the same."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(read_text(path), path.name)
    except (configparser.Error, AttributeError) as error:  # AttributeError: a continuation of a bad line
        context = make_printable(str(error))[:_MAX_ERROR_CHARACTERS]
        raise BadRequest(
            f"{path} is not a valid setup.cfg", context=context, hint=INVALID_FILE_HINT
        ) from error
    document = {}
    for section in parser.sections():
        document[section] = {key.replace("-", "_"): value for key, value in parser[section].items()}
    return document


def _read_list(value: str, reader: RequirementsReader, folder: Path) -> Iterator[Dependency]:
    """Yield the requirements that a value lists, or those in the files that its `file:` names."""
    stripped = value.strip()
    if stripped.startswith("file:"):
        for name in stripped.removeprefix("file:").split(","):
            yield from reader.read_included_file(name.strip(), folder, line=stripped)
        return
    # On a single line, a semicolon separates requirements, unless a quoted value shows it to be a marker.
    if not any(character in value for character in "\n'\""):
        value = value.replace(";", "\n")
    for line in logical_lines(value):
        yield parse_pip_requirement(line)
