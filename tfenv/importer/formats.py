"""The five kinds of project file, as lists of entries. Nothing in them is ever run."""

import configparser
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.importer.entry import Entry, Listing, printable, shortened
from tfenv.importer.spellings import from_conda, from_pip, from_table, is_conda_spelling
from tfenv.util.files import read_text, read_toml, read_yaml

MAX_ENTRIES = 5000
MAX_INCLUDED_FILES = 32

_OPTION = re.compile(r"(--[a-z-]+|-[a-z])[\s=]*(.*)", re.S)
_INDEX_OPTIONS = ("-i", "--index-url", "--extra-index-url", "-f", "--find-links", "--trusted-host")
_TABLE_HEADING = re.compile(r"package\s+version\b.*|-{3,}[- ]*|@explicit", re.I)
_HINT = "Mend the file, or give `--from` another that lists the packages."


def read_listing(path: Path) -> Listing:
    entries = tuple(islice(_Reader(path).entries(), MAX_ENTRIES + 1))
    if len(entries) > MAX_ENTRIES:
        raise BadRequest(
            f"{path} has more than the limit of {MAX_ENTRIES} lines",
            hint="Check that this is the file that you meant.",
        )
    return Listing(path, entries)


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._open = [os.path.realpath(path)]  # the chain of includes
        self._included = 0

    def entries(self) -> Iterator[Entry]:
        path, name = self._path, self._path.name.lower()
        if name.endswith((".py", ".ipynb", ".lock")):
            raise BadRequest(
                f"tfenv does not read {path.name}"
                + (", since it never runs a project's code" if name.endswith(".py") else ""),
                hint="Name a requirements.txt, environment.yml, pyproject.toml, Pipfile or setup.cfg.",
            )
        if name.endswith((".cfg", ".ini")):
            return self._setup_cfg()
        if name.endswith(".toml") or name.startswith("pipfile"):
            document = read_toml(path, hint=_HINT, parse_float=str)
            is_pipfile = not name.endswith(".toml") or _at(document, "packages") is not None
            return self._pipfile(document) if is_pipfile else self._pyproject(document)
        text = read_text(path)
        if name.endswith((".yml", ".yaml")) or re.search(r"^dependencies:", text, re.M):
            return self._environment(read_yaml(path, hint=_HINT))
        return self._requirements(_logical_lines(text), path.parent)

    def _requirements(self, lines: Iterable[str], folder: Path) -> Iterator[Entry]:
        for line in lines:
            if _TABLE_HEADING.fullmatch(line):
                continue
            if option := _OPTION.fullmatch(line):
                yield from self._option(line, option[1], option[2].strip("\"' "), folder)
                continue
            # A lock has hashes of its own.
            text = re.split(r"\s--(?=hash\b|global-option|install-option|config-settings)", line)[0].strip()
            yield from_conda(text) if is_conda_spelling(text) else from_pip(text)

    def _option(self, line: str, option: str, value: str, folder: Path) -> Iterator[Entry]:
        if option in ("-r", "--requirement"):
            yield from self._include(line, value, folder)
        elif option in ("-c", "--constraint"):
            yield from (replace(entry, constraint=True) for entry in self._include(line, value, folder))
        elif option in ("-e", "--editable"):
            entry = from_pip(line, value if "/" in value or "\\" in value else f"./{value}")
            yield entry if entry.dropped else entry.changed("a lock holds no editable install")
        elif option in _INDEX_OPTIONS:
            yield Entry(line).drop("tfenv takes indexes from your own pip or uv settings")
        else:
            yield Entry(line).drop("it is an option for pip, not a package")

    def _include(self, line: str, name: str, folder: Path) -> Iterator[Entry]:
        if re.match(r"https?://", name):
            yield Entry(line).drop("tfenv reads only local files; save that one and name it here")
            return
        path = folder / name.removeprefix("file:").replace("\\", "/")
        if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long
            raise BadRequest(
                f"{self._open[-1]} includes {shortened(name)}, which is not a file",
                hint="Restore that file, or take the line out.",
            )
        real = os.path.realpath(path)
        if real in self._open:
            loop = " -> ".join(Path(step).name for step in (*self._open[self._open.index(real) :], real))
            raise BadRequest(f"The files include each other in a loop: {loop}", hint=f"Take out `{line}`.")
        self._included += 1
        if self._included > MAX_INCLUDED_FILES:
            raise BadRequest(
                f"{self._path} includes more than the limit of {MAX_INCLUDED_FILES} files",
                hint="Join them into one.",
            )
        self._open.append(real)
        yield from self._requirements(_logical_lines(read_text(path)), path.parent)
        self._open.pop()

    def _environment(self, document: Any) -> Iterator[Entry]:
        dependencies = _at(document, "dependencies")
        if not isinstance(dependencies, list):
            raise BadRequest(f"{self._path} has no list of `dependencies`", hint=_HINT)
        for item in dependencies:
            if isinstance(item, str):
                yield from [from_conda(item)] if item.strip() else ()
            elif (pip := _at(item, "pip")) is not None:
                yield from self._requirements(_texts(pip), self._path.parent)
            else:
                yield Entry(str(item)).drop("it is neither a conda package nor the `pip` list")

    def _pyproject(self, document: dict[str, Any]) -> Iterator[Entry]:
        if python := _at(document, "project", "requires-python"):
            yield replace(from_table("python", str(python)), written=f'requires-python = "{python}"')
        yield from map(from_pip, _texts(_at(document, "project", "dependencies")))
        for name in _texts(_at(document, "tool", "setuptools", "dynamic", "dependencies", "file")):
            yield from self._include(f"file = {name}", name, self._path.parent)
        for groups in (_at(document, "project", "optional-dependencies"), _at(document, "dependency-groups")):
            for group, lines in _items(groups):
                yield from _optional(map(from_pip, _texts(lines)), group)
        poetry = _at(document, "tool", "poetry")
        yield from _table(_at(poetry, "dependencies"))
        yield from _optional(_table(_at(poetry, "dev-dependencies")), "dev")
        for group, table in _items(_at(poetry, "group")):
            yield from _optional(_table(_at(table, "dependencies")), group)

    def _pipfile(self, document: dict[str, Any]) -> Iterator[Entry]:
        for key in ("python_full_version", "python_version"):
            if python := _at(document, "requires", key):
                yield replace(from_table("python", str(python)), written=f'{key} = "{python}"')
                break
        yield from _table(_at(document, "packages"))
        yield from _optional(_table(_at(document, "dev-packages")), "dev-packages")

    def _setup_cfg(self) -> Iterator[Entry]:
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            parser.read_string(read_text(self._path), self._path.name)
        except (configparser.Error, AttributeError) as error:  # the second: a continuation of a bad line
            raise BadRequest(
                f"{self._path} is not a valid setup.cfg", context=printable(str(error))[:300], hint=_HINT
            ) from error
        document = {
            section: {key.replace("-", "_"): value for key, value in parser[section].items()}
            for section in parser.sections()
        }
        if python := _at(document, "options", "python_requires"):
            versions = re.split("[#;]", python)[0].strip("\"' \t")
            yield replace(from_table("python", versions), written=f"python_requires = {python}")
        yield from self._setup_list(_at(document, "options", "install_requires") or "")
        for group, value in _items(_at(document, "options.extras_require")):
            yield from _optional(self._setup_list(value), group)

    def _setup_list(self, value: str) -> Iterator[Entry]:
        if value.strip().startswith("file:"):
            for name in value.strip().removeprefix("file:").split(","):
                yield from self._include(value.strip(), name.strip(), self._path.parent)
            return
        # On a single line, a semicolon parts requirements, unless a quoted value shows it to be a marker.
        is_flat = not set(value) & set("\n'\"")
        yield from map(from_pip, _logical_lines(value.replace(";", "\n") if is_flat else value))


def _logical_lines(text: str) -> Iterator[str]:
    """Without comments and blank lines, and with continued lines joined."""
    pending: list[str] = []
    # A byte-order mark turns up mid-file where two files were joined; web pages give no-break spaces.
    for line in (*text.replace("\ufeff", "").replace("\xa0", " ").split("\n"), ""):
        code = re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip()
        pending.append(code.removesuffix("\\"))
        if not code.endswith("\\"):
            if whole := "".join(pending).strip():
                yield whole
            pending = []


def _at(node: Any, *keys: str) -> Any:
    """The value under these keys in any letter case, or None."""
    for key in keys:
        node = next((value for name, value in _items(node) if str(name).strip().lower() == key), None)
    return node


def _items(node: Any) -> Iterable[tuple[str, Any]]:
    return node.items() if isinstance(node, dict) else ()


def _texts(node: Any) -> list[str]:
    items = node if isinstance(node, list) else [] if node is None else [node]
    return [str(item).strip() for item in items if str(item).strip()]


def _table(table: Any) -> Iterator[Entry]:
    for name, value in _items(table):
        for alternative in value if isinstance(value, list) else [value]:
            yield from_table(name, alternative)


def _optional(entries: Iterable[Entry], group: str) -> Iterator[Entry]:
    return (replace(entry, optional=group) for entry in entries)
