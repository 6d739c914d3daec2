"""This module reads what a notebook installs, and the versions that it last ran with."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tfenv.importer.dependency import Dependency
from tfenv.importer.notebooks import Cell, read_notebook
from tfenv.importer.readers.install_lines import InstallLineReader
from tfenv.importer.syntax.common import with_version_range
from tfenv.importer.syntax.shell import join_continued_lines
from tfenv.matrix.distributions import tensorflow_distributions
from tfenv.util.requirement_lines import normalize_name

_SHELL_CELL = re.compile(r"\s*%%(?:bash|sh|shell|script\s+(?:ba)?sh)\b")
# Jupyter takes `pip install` for `%pip install`.
_SHELL_LINE = re.compile(r"[!%]|(?:pip3?|conda) install ")
_COLAB_VERSION = re.compile(r"^[ \t]*%tensorflow_version +(?P<version>\d(?:\.\d+)?)\S*", re.MULTILINE)
_STANDALONE_KERAS = re.compile(r"^(?:import (?:[\w. ]+, *)*|from )keras\b", re.MULTILINE)

# `tf.__version__`, `tf.version.VERSION` or `np.__version__`, with the module's name.
_VERSION_EXPRESSION = re.compile(
    r"(?<![\w.])(?P<module>[\w.]{1,60}?)\.(?:__version__|(?:version\.)?VERSION)\b"
)
_MODULES = {"tf": "tensorflow", "tensorflow": "tensorflow", "keras": "keras"}
_VERSION = r"(?P<version>\d+\.\d+\.\d+)(?P<suffix>[-+a-z][\w.+-]*)?"
# A line of output with one version at its end, and at most a short label before it.
_PRINTED_VERSION = re.compile(rf"(?P<label>[^\d/\\]{{0,60}}?)v?{_VERSION}['\".)]{{0,2}}")
_LABEL = re.compile(
    r"(?<![\w.-])(?P<module>tensorflow|tf|keras)(?: +version)?(?: +is)?[\s:=]*$", re.IGNORECASE
)
_ALREADY_SATISFIED = re.compile(
    rf"Requirement already (?:satisfied|up-to-date)[^:]*: (?P<name>[\w.-]+).* \({_VERSION}\)"
)
_INSTALLED_PACKAGE = re.compile(rf"(?P<name>[\w.-]+?)-{_VERSION}")
_MAX_OUTPUT_LINE_CHARACTERS = 5000


def read_notebook_lines(path: Path, root: Path) -> Iterator[Dependency]:
    """Yield the versions that the notebook was seen to run with, and then what its cells install."""
    notebook = read_notebook(path)
    if notebook.python.startswith("3."):
        series = ".".join(notebook.python.split(".")[:2])
        yield _describe_version("python", f"{series}.*", f"Python {notebook.python}")

    # tf.keras has version numbers of its own, which no release of Keras matches.
    uses_keras = any(_STANDALONE_KERAS.search(cell.source) for cell in notebook.cells)
    observed = {}
    for cell in notebook.cells:
        for line in (*_read_pip_output(cell), *_read_printed_versions(cell)):
            if line.name != "keras" or uses_keras:
                observed[line.name] = replace(line, cell=cell.number)  # a later cell may have replaced it
    yield from observed.values()

    reader = InstallLineReader(path, root)
    lines = [
        replace(line, cell=cell.number) for cell in notebook.cells for line in _read_source(cell, reader)
    ]
    yield from dict.fromkeys(lines)


def _read_source(cell: Cell, reader: InstallLineReader) -> Iterator[Dependency]:
    if _SHELL_CELL.match(cell.source):
        yield from reader.read_script(cell.source)
        return
    for number, line in join_continued_lines(cell.source):
        colab = _COLAB_VERSION.match(line)
        if colab:
            yield replace(
                _describe_version("tensorflow", f"{colab['version']}.*", colab[0]), line_number=number
            )
        elif _SHELL_LINE.match(line):
            yield from reader.read_script(line.lstrip("!%"), number)


def _read_printed_versions(cell: Cell) -> Iterator[Dependency]:
    """Yield the versions that a cell printed. One with no label is matched to the code by its position."""
    modules = _list_printed_modules(cell.source)
    if not _MODULES.keys() & set(modules):
        return
    printed = list(filter(None, map(_PRINTED_VERSION.fullmatch, _list_output_lines(cell))))
    for position, match in enumerate(printed):
        label = _LABEL.search(match["label"])
        if label:
            name = _MODULES[label["module"].lower()]
        elif len(printed) == len(modules):
            name = _MODULES.get(modules[position], "")
        else:
            continue
        if name in map(_MODULES.get, modules) and match["suffix"] != "-tf":
            yield _describe_observed(name, match)


def _list_printed_modules(source: str) -> list[str]:
    """Return the modules whose versions a cell prints, or shows as the value of its last line."""
    if "__version__" not in source and "VERSION" not in source:
        return []
    lines = [line.partition("#")[0].strip() for line in source.strip().split("\n")]
    shown = [line for line in lines if line.startswith("print")]
    if _VERSION_EXPRESSION.fullmatch(lines[-1]):
        shown.append(lines[-1])
    return [match["module"] for line in shown for match in _VERSION_EXPRESSION.finditer(line)]


def _read_pip_output(cell: Cell) -> Iterator[Dependency]:
    if "pip" not in cell.source:
        return
    for line in _list_output_lines(cell):
        if line.startswith("Successfully installed "):
            matches = [_INSTALLED_PACKAGE.fullmatch(word) for word in line.split()]
        else:
            matches = [_ALREADY_SATISFIED.fullmatch(line)]
        for match in filter(None, matches):
            name = normalize_name(match["name"])
            if name in tensorflow_distributions():
                yield _describe_observed("tensorflow", match)
            elif name == "keras":
                yield _describe_observed(name, match)


def _list_output_lines(cell: Cell) -> list[str]:
    return [line.strip() for line in cell.output_text.split("\n") if len(line) <= _MAX_OUTPUT_LINE_CHARACTERS]


def _describe_observed(name: str, match: re.Match[str]) -> Dependency:
    """Return the constraint for a version in some output. A pre-release stands for its series."""
    version, suffix = match["version"], match["suffix"] or ""
    versions = f"{version.rpartition('.')[0]}.*" if suffix else version
    return _describe_version(name, versions, f"{name} {version}{suffix}")


def _describe_version(name: str, versions: str, original_text: str) -> Dependency:
    return with_version_range(Dependency(original_text, name=name, is_constraint=True), versions)
