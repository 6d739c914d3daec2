"""This module reads the catalogue in `recipes/`: the text of every finding, and the clues that reveal it.

`docs/reference/formats.md` describes the format. A team can add files of its own.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from tfenv.diagnose.exit_codes import EXIT_NAMES
from tfenv.diagnose.finding import SEVERITIES, Finding, Severity
from tfenv.errors import BadRequest
from tfenv.matrix.data_files import DataFile, data_folders, read_data_files

FORMAT_HINT = "Correct the file. tfenv's page docs/reference/formats.md describes its format."
# `{name}` or `{name|fallback text}`, in a finding's summary or fix.
PLACEHOLDER = re.compile(r"\{(?P<name>[a-z_]+)(?:\|(?P<fallback>[^{}]*))?\}")

# The names that these placeholders had at first, which a team's own files may still use.
_RENAMED_PLACEHOLDERS = {"cure": "repair_advice", "wire": "library_advice"}

_FILE_PATTERNS = ("recipes/signatures*.toml", "recipes/signatures/*.toml", "recipes/findings*.toml")
_TEXT_FIELDS = ("key", "severity", "summary", "fix", "fix_in_verify", "reason", "example")
_LIST_FIELDS = ("phrases", "messages", "lines", "endings", "exits", "requires", "unless")


@dataclass(frozen=True)
class Clue:
    """Something that a log can show. A clue that is not a finding only supports one or rules one out.

    The first five lists are its signature: a match for any item in them shows the clue.
    """

    key: str
    phrases: tuple[str, ...] = ()  # patterns that may be anywhere in the log, however it is wrapped
    messages: tuple[str, ...] = ()  # phrases that count only in the words of the final failure
    lines: tuple[str, ...] = ()  # patterns for the start of a line
    endings: tuple[str, ...] = ()  # phrases that the log ends with
    exits: tuple[str, ...] = ()  # names such as SIGSEGV
    requires: tuple[str, ...] = ()  # keys of clues that must all be there too; `a|b` takes either
    unless: tuple[str, ...] = ()  # keys of clues that rule this one out
    reason: str = ""
    example: str = ""  # a log that shows it, for the tests and the docs

    @property
    def has_signature(self) -> bool:
        """Whether a log can show this clue directly."""
        return bool(self.phrases or self.messages or self.lines or self.endings or self.exits)


@dataclass(frozen=True)
class FindingTemplate(Clue):
    """The text of a finding, with placeholders. Its key is the finding's id, or `id/variant`."""

    severity: Severity = "error"
    summary: str = ""
    fix: str = ""
    fix_in_verify: str = ""  # for a `fix` that sends the user to `tfenv verify`, when that is what is running
    rank: int = 50  # of the findings in a log that have the same severity, the lowest rank comes first
    at_start: bool = False  # TensorFlow says this as it starts, and then goes on without the GPU

    @property
    def id(self) -> str:
        """The key without its variant."""
        return self.key.partition("/")[0]

    def fill(self, seen: str, values: Mapping[str, object]) -> Finding:
        """Return the finding, with these values in its placeholders."""
        is_for_verify = "repair_advice" in values  # only `verify` knows an environment that can be repaired
        fix = self.fix_in_verify if is_for_verify and self.fix_in_verify else self.fix
        return Finding(
            id=self.id,
            severity=self.severity,
            summary=fill_placeholders(self.summary, values),
            evidence=seen,
            fix=fill_placeholders(fix, values),
        )


# The record and the required keys of `[[finding]]` and `[[clue]]`.
_RECORD_TYPES: dict[str, type[Clue]] = {"finding": FindingTemplate, "clue": Clue}
_REQUIRED_FIELDS = {"finding": ("key", "severity", "summary", "fix"), "clue": ("key",)}


def make_finding(key: str, seen: str, /, **values: object) -> Finding:
    """Return the catalogue's finding of this key, with the values in its placeholders.

    `seen` is what was observed, such as a line of a log. It becomes the finding's `evidence`.
    """
    return load_templates()[key].fill(seen, values)


def fill_placeholders(text: str, values: Mapping[str, object]) -> str:
    """Put the values into a text. With no value, `{name|text}` becomes its text, and `{name}` `NAME`."""

    def text_for(placeholder: re.Match[str]) -> str:
        name = placeholder["name"]
        value = values.get(name if name in values else _RENAMED_PLACEHOLDERS.get(name, name))
        if value not in (None, ""):
            return str(value)
        if placeholder["fallback"] is not None:
            return placeholder["fallback"]
        return name.upper()

    return PLACEHOLDER.sub(text_for, text)


def load_templates() -> dict[str, FindingTemplate]:
    """Return the template of every finding by its key."""
    return {key: clue for key, clue in load_clues().items() if isinstance(clue, FindingTemplate)}


def load_clues() -> dict[str, Clue]:
    """Return every clue and template by its key. A team's own replace the shipped ones of the same key."""
    clues: dict[str, Clue] = {}
    for folder in data_folders():
        clues.update(read_clues(folder))
    return clues


@cache
def read_clues(data_dir: Path) -> dict[str, Clue]:
    """Return the clues and templates in one folder's `recipes/`, by their keys."""
    clues: dict[str, Clue] = {}
    for file in read_data_files(data_dir, *_FILE_PATTERNS, hint=FORMAT_HINT):
        for clue in _parse_file(file):
            if clue.key in clues:
                raise BadRequest(
                    f"{file.path} repeats the key {clue.key}",
                    hint="Give one of them another key, such as `id/variant`.",
                )
            clues[clue.key] = clue
    return clues


def _parse_file(file: DataFile) -> Iterator[Clue]:
    for kind, tables in file.content.items():
        if kind not in _RECORD_TYPES or not isinstance(tables, list):
            raise BadRequest(f"{file.path}: `{kind}` is neither [[finding]] nor [[clue]]", hint=FORMAT_HINT)
        for number, table in enumerate(tables, 1):
            problem = _problem_with_table(table, kind)
            if problem:
                raise BadRequest(f"{file.path}: {kind} {number} {problem}", hint=FORMAT_HINT)
            values = {name: _convert_value(name, value) for name, value in table.items()}
            yield _RECORD_TYPES[kind](**values)


def _convert_value(name: str, value: Any) -> Any:
    if name in _LIST_FIELDS:
        return tuple(value)
    if name in _TEXT_FIELDS:
        return value.strip()
    return value


def _problem_with_table(table: object, kind: str) -> str | None:
    """Say what is wrong with a `[[finding]]` or a `[[clue]]`, or return None if it is valid."""
    if not isinstance(table, dict):
        return "is not a table"
    for name in _REQUIRED_FIELDS[kind]:
        if name not in table:
            return f"has no `{name}`"
    known_names = {field.name for field in fields(_RECORD_TYPES[kind])}
    for name, value in table.items():
        if name not in known_names:
            return f"has the unknown key `{name}`"
        problem = _problem_with_value(name, value)
        if problem:
            return problem
    return None


def _problem_with_value(name: str, value: Any) -> str | None:
    if name in _TEXT_FIELDS and not isinstance(value, str):
        return f"needs text for `{name}`"
    if name in _LIST_FIELDS and not _is_list_of_texts(value):
        return f"needs a list of texts for `{name}`"
    if name == "exits":
        unknown_exits = set(value) - EXIT_NAMES
        if unknown_exits:
            return f"names the unknown exit {min(unknown_exits)}"
    if name == "rank" and not isinstance(value, int):
        return "needs a whole number for `rank`"
    if name == "at_start" and not isinstance(value, bool):
        return "needs `true` or `false` for `at_start`"
    if name == "severity" and value not in SEVERITIES:
        return f"needs one of {', '.join(SEVERITIES)} for `severity`"
    return None


def _is_list_of_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
