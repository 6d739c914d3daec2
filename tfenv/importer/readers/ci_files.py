"""This module reads the YAML file of a CI service: the Pythons that it tests, and what its scripts install.

The services differ in their layout, but use much the same keys. So the whole document is searched for those.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tfenv.importer.dependency import Dependency
from tfenv.importer.readers.documents import INVALID_FILE_HINT
from tfenv.importer.readers.install_lines import InstallLineReader
from tfenv.importer.readers.version_ranges import join_versions
from tfenv.importer.syntax.images import parse_image
from tfenv.importer.syntax.install_commands import ASSIGNMENT
from tfenv.importer.syntax.shell import split_commands
from tfenv.importer.syntax.tables import parse_python_range
from tfenv.util.documents import read_yaml_nodes

_SCRIPT_KEYS = frozenset({"run", "script", "bash", "command", "install", "before_install", "before_script"})
_PYTHON_KEYS = frozenset({"python", "python-version", "python_version", "python.version", "versionSpec"})
_IMAGE_KEYS = frozenset({"image", "container"})
# Travis lists its variables as text, such as `TF=1.15 KERAS=2.2.4`.
_VARIABLE_LIST_KEYS = frozenset({"env", "global", "matrix", "jobs"})
_UNUSED_KEYS = frozenset({"exclude", "allow_failures"})
_VARIABLE_NAME = re.compile(r"[\w-]+")
_PYTHON_SERIES = re.compile(r"3\.\d\d?(?!\d)")


class _Value(NamedTuple):
    """A text in the document, with the nearest key above it."""

    key: str
    text: str
    line_number: int


def read_ci_file(path: Path, root: Path) -> Iterator[Dependency]:
    """Yield one line for each package. The versions in a matrix become a range, lowest to highest."""
    values = list(_list_values(read_yaml_nodes(path, hint=INVALID_FILE_HINT), "", set()))
    reader = InstallLineReader(path, root)
    for name, text in dict.fromkeys(pair for value in values for pair in _list_variables(value)):
        reader.variables.setdefault(name, []).append(text)

    lines: list[Dependency] = []
    for value in values:
        if value.key in _SCRIPT_KEYS:
            lines += reader.read_script(value.text, value.line_number)
        elif value.key in _PYTHON_KEYS | _IMAGE_KEYS:
            for text in reader.expand(value.text):
                lines += [
                    replace(line, line_number=value.line_number) for line in _read_setting(value.key, text)
                ]
    return join_versions(lines)


def describe_tested_python(series: str, original_text: str) -> Dependency:
    """Return the line for a Python that the project is tested with."""
    return replace(parse_python_range(f"{series}.*", original_text=original_text), is_constraint=True)


def _read_setting(key: str, text: str) -> Iterator[Dependency]:
    if key in _IMAGE_KEYS:
        for line in parse_image(text, f"{key}: {text}"):
            yield replace(line, is_constraint=line.name == "python")
        return
    series = _PYTHON_SERIES.match(text)
    if series:
        yield describe_tested_python(series[0], f"Python {series[0]}")


def _list_variables(value: _Value) -> Iterator[tuple[str, str]]:
    if value.key in _VARIABLE_LIST_KEYS:
        for words in split_commands(value.text):
            for assignment in filter(None, map(ASSIGNMENT.fullmatch, words)):
                yield assignment["name"], assignment["value"]
    elif value.key not in _SCRIPT_KEYS and not _names_itself(value):
        yield value.key, value.text


def _names_itself(value: _Value) -> bool:
    """Tell whether a key only passes on the matrix's values, as `python: ${{ matrix.python }}` does."""
    return value.text.startswith(("$", "<<")) and value.key in _VARIABLE_NAME.findall(value.text)


def _list_values(node: Any, key: str, seen: set[tuple[int, str]]) -> Iterator[_Value]:
    """Yield each text in a YAML node. An alias leads to a list or a table that was seen before."""
    if node is None or key in _UNUSED_KEYS:
        return
    if isinstance(node.value, str):
        starts_on_next_line = node.style in ("|", ">")
        yield _Value(key, node.value, node.start_mark.line + (2 if starts_on_next_line else 1))
        return
    if (id(node), key) in seen:
        return
    seen.add((id(node), key))
    for child in node.value:
        if isinstance(child, tuple):
            name, value = child
            yield from _list_values(value, name.value if isinstance(name.value, str) else "", seen)
        else:
            yield from _list_values(child, key, seen)
