"""This module turns what a setup.py would pass to `setup()` into dependencies."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.display import shorten
from tfenv.importer.model import DependencyFile
from tfenv.importer.readers.documents import INVALID_FILE_HINT, mark_optional, normalize_own_name
from tfenv.importer.readers.includes import find_included_file
from tfenv.importer.readers.indexes import describe_indexes
from tfenv.importer.readers.requirements_txt import RequirementsReader, logical_lines
from tfenv.importer.readers.setup_py.expressions import TooComplex
from tfenv.importer.readers.setup_py.statements import Interpreter, SetupCall
from tfenv.importer.readers.setup_py.values import (
    Alternatives,
    FileContent,
    Unknown,
    join_markers,
    walk,
)
from tfenv.importer.syntax.common import UNKNOWN_TEXT
from tfenv.importer.syntax.pip import parse_pip_requirement, strip_unknown_version
from tfenv.importer.syntax.tables import parse_python_range
from tfenv.project.indexes import SharedIndex
from tfenv.util.documents import check_no_merge_conflict
from tfenv.util.text import read_text

_MAX_CHARACTERS = 500_000
_NEEDS_RUNNING = "only running setup.py would show its value, and tfenv never runs a project's code"

# The two forms of Python 2 that an old setup.py is likely to have: `print "x"` and `except OSError, error:`.
_OLD_PRINT = re.compile(r"^(?P<indent>[ \t]*)(?:print|exec)[ \t]+[^(= \t\n].*", re.MULTILINE)
_OLD_EXCEPT = re.compile(r"^(?P<start>[ \t]*except [\w.]+), *\w+:", re.MULTILINE)


def read_setup_py(path: Path, root: Path) -> DependencyFile:
    """Return the Python, the packages and the name that a setup.py gives. `root` is the project's folder."""
    interpreter = Interpreter()
    try:
        interpreter.follow(_parse(path).body)
    except (TooComplex, RecursionError, MemoryError):
        raise BadRequest(
            f"{path} is too complex to read without running it, and tfenv never runs a project's code",
            hint="Copy `install_requires` from setup.py into requirements.txt.",
        ) from None
    if not interpreter.setup_calls:
        raise BadRequest(
            f"tfenv found no call of `setup()` in {path}",
            context="It reads that file, but never runs it.",
            hint="Give `--from` the project's folder, or another file that lists the packages.",
        )

    call = max(interpreter.setup_calls, key=lambda call: "install_requires" in call.keywords)
    reader = _KeywordReader(path, root, call, interpreter.line_numbers)
    name = _first_text(call.keywords.get("name"))
    return DependencyFile(path, tuple(dict.fromkeys(reader.read())), own_name=normalize_own_name(name))


def _parse(path: Path) -> ast.Module:
    text = read_text(path)
    if len(text) > _MAX_CHARACTERS:
        raise TooComplex
    check_no_merge_conflict(text, path)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # old scripts are full of escapes such as "\d"
        try:
            return ast.parse(text)
        except (SyntaxError, ValueError):
            text = _OLD_EXCEPT.sub(r"\g<start>:", _OLD_PRINT.sub(r"\g<indent>pass", text))
        try:
            return ast.parse(text)
        except (SyntaxError, ValueError) as error:
            raise BadRequest(
                f"{path} is not valid Python 3", context=shorten(str(error)), hint=INVALID_FILE_HINT
            ) from error


def _first_text(value: Any) -> str:
    return next((part for part in walk(value) if isinstance(part, str) and UNKNOWN_TEXT not in part), "")


class _KeywordReader:
    """A reader of the keywords of one call of `setup()`."""

    def __init__(self, path: Path, root: Path, call: SetupCall, line_numbers: dict[str, int]) -> None:
        self._path = path
        self._root = root
        self._call = call
        self._line_numbers = line_numbers

    def read(self) -> Iterator[Dependency]:
        """Yield the Python, the required packages, and then those of the extras."""
        keywords = self._call.keywords
        python = _first_text(keywords.get("python_requires"))
        if python:
            dependency = parse_python_range(python, original_text=f'python_requires="{python}"')
            yield replace(dependency, line_number=self._find_line(python))
        yield from self._read_list(keywords.get("install_requires", keywords.get("**")))
        # setuptools looked at these addresses as pip does at `--find-links`.
        links = [
            link for link in walk(keywords.get("dependency_links")) if isinstance(link, str) and "://" in link
        ]
        yield from describe_indexes(SharedIndex(link, hides_public_index=False) for link in links)
        for extras in walk(keywords.get("extras_require")):
            if isinstance(extras, dict):
                yield from self._read_extras(extras)

    def _read_extras(self, extras: dict[Any, Any]) -> Iterator[Dependency]:
        for key, value in extras.items():
            # A key such as `:python_version<"3"` is the old way to write a marker, and is no extra.
            group, _, marker = (key if isinstance(key, str) else "extra").partition(":")
            yield from mark_optional(self._read_list(value, marker), group)

    def _read_list(self, value: Any, marker: str = "") -> Iterator[Dependency]:
        if isinstance(value, str):
            for line in logical_lines(value):
                yield replace(_add_marker(_parse_line(line), marker), line_number=self._find_line(value))
        elif isinstance(value, (tuple, dict)):
            for item in value:
                yield from self._read_list(item, marker)
        elif isinstance(value, Alternatives):
            for option, condition in value.options:
                yield from self._read_list(option, join_markers(marker, condition))
        elif isinstance(value, FileContent):
            for dependency in self._read_file(value.name):
                yield replace(_add_marker(dependency, marker), line_number=value.line_number)
        elif value is not None:
            yield self._describe_unknown(value).drop(_NEEDS_RUNNING)

    def _describe_unknown(self, value: Any) -> Dependency:
        if isinstance(value, Unknown):
            return Dependency(shorten(ast.unparse(value.node)), line_number=value.node.lineno)
        return Dependency("a part of the list", line_number=self._call.line_number)

    def _read_file(self, name: str) -> Iterator[Dependency]:
        shown_name = name.removeprefix(f"{UNKNOWN_TEXT}/").replace(UNKNOWN_TEXT, "...")
        path = find_included_file(name, [self._path.parent], self._root)
        if path is None:
            yield Dependency(shown_name).drop("setup.py reads that file, but the project does not have it")
        elif path.suffix in (".py", ".json", ".toml", ".cfg", ".yml", ".yaml", ".lock", ".md", ".rst"):
            yield Dependency(shown_name).drop(_NEEDS_RUNNING)
        else:
            reader = RequirementsReader(self._path, self._root)
            yield from reader.read_included_file(path.name, path.parent, line=shown_name)

    def _find_line(self, text: str) -> int:
        return self._line_numbers.get(text, self._call.line_number)


def _parse_line(line: str) -> Dependency:
    if UNKNOWN_TEXT not in line:
        return parse_pip_requirement(line)
    shown_line = line.replace(UNKNOWN_TEXT, "...")
    package = strip_unknown_version(line)
    if package is None:
        return Dependency(shown_line).drop(_NEEDS_RUNNING)
    dependency = parse_pip_requirement(package, original_text=shown_line)
    return dependency.with_reason("only running setup.py would show its version")


def _add_marker(dependency: Dependency, marker: str) -> Dependency:
    """Limit a package to where a marker holds. The parser checks the marker and tidies it."""
    if not marker or dependency.dropped:
        return dependency
    checked = parse_pip_requirement(f"package; {join_markers(dependency.marker, marker)}")
    return dependency if checked.dropped else replace(dependency, marker=checked.marker)
