"""This module reads the install commands in a Dockerfile, a CI file, a README or a notebook."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.display import shorten
from tfenv.importer.readers.includes import find_included_file
from tfenv.importer.readers.indexes import drop_private_package, list_unusable_indexes
from tfenv.importer.readers.requirements_txt import RequirementsReader
from tfenv.importer.rules import load_rules
from tfenv.importer.stated_versions import names_python, names_tensorflow
from tfenv.importer.syntax.common import MAX_LINE_CHARACTERS, UNKNOWN_TEXT
from tfenv.importer.syntax.conda import parse_conda_spec
from tfenv.importer.syntax.install_commands import (
    ASSIGNMENT,
    InstallCommand,
    parse_install_command,
    strip_prefixes,
)
from tfenv.importer.syntax.pip import parse_pip_requirement, strip_unknown_version
from tfenv.importer.syntax.shell import expand_variables, join_continued_lines, split_commands
from tfenv.network.settings import load_network_settings
from tfenv.project.indexes import is_usable_index

_INDEX_VARIABLES = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"),
    *("UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX"),
)
# Splitting a line into words is slow, and most lines have none of these.
_MAY_MATTER = re.compile(r"\s(?:install|create|config)\s|^(?:export )?\w+=|^cd ")
# A word that the reader is meant to replace: `your-package`, `package_name`, `PACKAGE` or `path/to/x.whl`.
_PLACEHOLDER = re.compile(
    r"(?i:(?:your|my|some|the)[-_].*|(?:package|pkg|module|library)(?:[-_]?name|s|\d)?|name|x{3,}|foo|etc"
    r"|.*path[/_-]to.*|requirements?(?:\.txt)?)|[A-Z]+(?:_[A-Z]+)+"
)
# A version that the reader is meant to fill in: `==X.Y.Z` or `==version`.
_PLACEHOLDER_VERSION = re.compile(r"=[A-Za-z]|\.[xX]\.|\.[XY]$")
# In a README, a sentence can go on after a command.
_PROSE_WORDS = frozenset(
    {"and", "as", "command", "for", "from", "if", "in", "instead", "is", "it", "on", "or", "should"}
    | {"the", "then", "to", "using", "which", "will", "with"}
)
# It counts each value of a variable, and each included line. A long CI file has a few thousand.
_MAX_COMMAND_CHARACTERS = 100_000


class InstallLineReader:
    """A reader of the scripts in one file. It remembers the variables and indexes that earlier lines set."""

    def __init__(self, path: Path, root: Path) -> None:
        self.variables: dict[str, list[str]] = {}
        self._path = path
        self._root = root
        self._folders = [path.parent, root]  # where an included file may be
        self._configured_indexes: list[str] = []
        self._added_channels: list[str] = []
        self._included_files: dict[Path, list[Dependency]] = {}
        self._character_count = 0

    def read_script(self, text: str, first_line_number: int = 1) -> Iterator[Dependency]:
        """Yield what the commands in a script install."""
        for number, line in join_continued_lines(text):
            for dependency in self.read_line(line):
                yield replace(dependency, line_number=first_line_number + number - 1)

    def read_line(self, line: str) -> Iterator[Dependency]:
        """Yield what the commands in one line install, for each value that its variables can have."""
        if not _MAY_MATTER.search(line):
            return
        for expanded_line in self.expand(line):
            for words in split_commands(expanded_line):
                self._remember_settings(words)
                command = parse_install_command(words)
                if command:
                    yield from self._read_command(command)

    def expand(self, text: str) -> Iterator[str]:
        """Yield the text once for each choice of values for the variables in it."""
        for expanded_text in expand_variables(text, self.variables):
            self._count(expanded_text)
            yield expanded_text

    def _count(self, command: str) -> None:
        self._character_count += len(command)
        if self._character_count > _MAX_COMMAND_CHARACTERS:
            raise BadRequest(
                f"{self._path} has too many commands to read",
                hint="Check that this is the file that you meant.",
            )

    def _remember_settings(self, words: Sequence[str]) -> None:
        """Take note of `export NAME=value`, `cd folder`, `pip config set` and `conda config --add`."""
        for word in takewhile(lambda word: word in ("export", "env", "$") or "=" in word, words):
            assignment = ASSIGNMENT.fullmatch(word)
            if assignment:
                self.variables[assignment["name"]] = [assignment["value"]]
        match strip_prefixes(words):
            case ["cd", folder]:
                self._folders = [self._root / folder, self._path.parent, self._root]
            case [*_, "config", "set", key, url] if key.endswith(("index-url", "find-links")):
                self._configured_indexes.append(url)
            case [_, "config", *_, "channels", channel]:
                self._added_channels.append(channel)

    def _read_command(self, command: InstallCommand) -> Iterator[Dependency]:
        words = takewhile(lambda word: word not in _PROSE_WORDS, command.packages)
        lines = [line for word in words for line in _parse_package(word, is_conda=command.is_conda)]
        for name in command.requirement_files:
            lines += self._read_included_file(name)
        for name in command.constraint_files:
            lines += [replace(line, is_constraint=True) for line in self._read_included_file(name)]

        sources = self._list_foreign_sources(command)
        sources += [index.url or "local files" for index in list_unusable_indexes(lines)]
        for line in lines:
            self._count(line.original_text)
            if not line.index:  # such a line would make the import refuse the whole project
                yield _drop_if_foreign(line, sources)

    def _list_foreign_sources(self, command: InstallCommand) -> list[str]:
        if command.is_conda:
            channels = (*command.sources, *self._added_channels)
            return [f"the conda channel {channel}" for channel in channels if not _is_usable_channel(channel)]
        urls = [*command.sources, *self._configured_indexes]
        urls += [url for name in _INDEX_VARIABLES for url in self.variables.get(name, ()) if url]
        return [url for url in urls if not is_usable_index(url)]

    def _read_included_file(self, name: str) -> list[Dependency]:
        path = find_included_file(name, self._folders, self._root)
        if path is None or path.suffix in (".yml", ".yaml", ".toml"):
            return []
        if path not in self._included_files:
            reader = RequirementsReader(self._path, self._root)
            try:
                lines = list(reader.read_included_file(path.name, path.parent, line=f"-r {name}"))
            except BadRequest as error:
                lines = [Dependency(f"-r {name}").drop(shorten(str(error)))]
            # A local path in that file is not relative to this one.
            self._included_files[path] = [line for line in lines if not line.local_path or line.specifier]
        return self._included_files[path]


def _parse_package(word: str, *, is_conda: bool) -> Iterator[Dependency]:
    """Yield the package that a word names, unless the word is a placeholder, a folder or no package."""
    text = word.rstrip(",.")
    if len(text) > MAX_LINE_CHARACTERS:
        return
    if UNKNOWN_TEXT in text or ("://" not in text and _PLACEHOLDER_VERSION.search(text)):
        text = strip_unknown_version(text) or ""
    if not text or not text.isascii() or _PLACEHOLDER.fullmatch(text):
        return
    dependency = parse_conda_spec(text) if is_conda else parse_pip_requirement(text)
    channel, has_channel, _spec = text.rpartition("::")
    if is_conda and has_channel and not _is_usable_channel(channel):
        dependency = _drop_if_foreign(dependency, [f"the conda channel {channel}"])
    # The name of a local wheel still shows which release the project used.
    is_named = dependency.name and (not dependency.local_path or names_tensorflow(dependency))
    if (is_named and not dependency.name[0].isdigit()) or dependency.url:
        yield dependency


def _drop_if_foreign(line: Dependency, sources: Sequence[str]) -> Dependency:
    """Drop a package that may come from one of these sources, since its name may be a private one."""
    if not sources or line.dropped or line.url or names_tensorflow(line) or names_python(line):
        return line
    return drop_private_package(line, shorten(sources[0].replace(UNKNOWN_TEXT, "...")))


def _is_usable_channel(channel: str) -> bool:
    if "://" in channel and channel.startswith(load_network_settings().channels):
        return True
    name = channel.partition("/label/")[0].rstrip("/").rpartition("/")[2]
    return name == "defaults" or name in load_rules().conda_channels
