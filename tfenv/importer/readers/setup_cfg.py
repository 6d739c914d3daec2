"""This module reads setuptools' setup.cfg."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfenv.importer.dependency import Dependency
from tfenv.importer.readers.documents import lookup, mark_optional, table_items
from tfenv.importer.readers.requirements_txt import RequirementsReader, logical_lines
from tfenv.importer.syntax.pip import parse_pip_requirement
from tfenv.importer.syntax.tables import parse_python_range

# The end of `>=3.6  ; no wheels later`. configparser leaves such a comment in the value.
_INLINE_COMMENT = re.compile(r"[#;].*", re.DOTALL)


def read_setup_cfg(path: Path, document: Any, root: Path | None) -> Iterator[Dependency]:
    """Yield the Python and the packages in the parsed file, including those of its extras."""
    python = lookup(document, "options", "python_requires")
    if python:
        versions = _INLINE_COMMENT.sub("", python).strip("\"' \t")
        yield parse_python_range(versions, original_text=f"python_requires = {python}")

    reader = RequirementsReader(path, root)
    yield from _read_list(lookup(document, "options", "install_requires") or "", reader, path.parent)
    for extra, value in table_items(lookup(document, "options.extras_require")):
        yield from mark_optional(_read_list(value, reader, path.parent), extra)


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
