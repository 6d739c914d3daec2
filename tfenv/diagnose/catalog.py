"""The wording of every finding, and the log signatures that reveal it, read from `recipes/`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, get_args

from tfenv.diagnose.exit_codes import EXIT_NAMES
from tfenv.diagnose.finding import Finding, Severity
from tfenv.errors import BadRequest
from tfenv.util.files import read_toml
from tfenv.util.paths import shipped_data_dir, team_data_dir

FORMAT = 1
PLACEHOLDER = re.compile(r"\{([a-z_]+)(?:\|([^{}]*))?\}")

FORMAT_HINT = "docs/explain.md describes the format of findings."
_TEXTS = ("key", "severity", "summary", "fix", "reason", "example")
_LISTS = ("phrases", "lines", "endings", "exits", "requires", "unless")
_REQUIRED = {"finding": ("key", "severity", "summary", "fix"), "clue": ("key",)}


@dataclass(frozen=True)
class Clue:
    """Something that a log can show. A bare clue only supports or rules out a finding."""

    key: str
    phrases: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()
    endings: tuple[str, ...] = ()
    exits: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    reason: str = ""
    example: str = ""

    @property
    def has_signature(self) -> bool:
        return bool(self.phrases or self.lines or self.endings or self.exits)


@dataclass(frozen=True)
class Recipe(Clue):
    """One wording of a finding. Its key is the finding's id, or `id/variant`."""

    severity: Severity = "error"
    summary: str = ""
    fix: str = ""
    rank: int = 50

    @property
    def id(self) -> str:
        return self.key.partition("/")[0]

    def worded(self, evidence: str, values: Mapping[str, object]) -> Finding:
        return Finding(self.id, self.severity, _fill(self.summary, values), evidence, _fill(self.fix, values))


def finding(key: str, evidence: str, /, **values: object) -> Finding:
    return load_recipes()[key].worded(evidence, values)


def load_recipes() -> dict[str, Recipe]:
    return {key: clue for key, clue in load_clues().items() if isinstance(clue, Recipe)}


def load_clues() -> dict[str, Clue]:
    """Every recipe and bare clue by its key. A team's own replace the shipped ones of the same key."""
    team = team_data_dir()
    return {**read_clues(shipped_data_dir()), **(read_clues(team) if team else {})}


@cache
def read_clues(data_dir: Path) -> dict[str, Clue]:
    recipes = data_dir / "recipes"
    clues: dict[str, Clue] = {}
    for pattern in ("signatures*.toml", "signatures/*.toml", "findings*.toml"):
        for path in sorted(recipes.glob(pattern)):
            for clue in _read_file(path):
                if clue.key in clues:
                    raise BadRequest(f"{path} repeats the key {clue.key}", hint="Name it `id/variant`.")
                clues[clue.key] = clue
    return clues


def _read_file(path: Path) -> Iterator[Clue]:
    document = read_toml(path, hint=FORMAT_HINT)
    if document.pop("format", FORMAT) != FORMAT:
        raise BadRequest(f"{path} is not of format {FORMAT}", hint="Upgrade tfenv.")
    for kind, tables in document.items():
        if kind not in _REQUIRED or not isinstance(tables, list):
            raise BadRequest(f"{path}: `{kind}` is neither [[finding]] nor [[clue]]", hint=FORMAT_HINT)
        for number, table in enumerate(tables, 1):
            if problem := _problem_with(table, kind):
                raise BadRequest(f"{path}: {kind} {number} {problem}", hint=FORMAT_HINT)
            fields: dict[str, Any] = {
                name: tuple(value) if name in _LISTS else value.strip() if name in _TEXTS else value
                for name, value in table.items()
            }
            yield Recipe(**fields) if kind == "finding" else Clue(**fields)


def _problem_with(table: object, kind: str) -> str | None:
    if not isinstance(table, dict):
        return "is not a table"
    for name in _REQUIRED[kind]:
        if name not in table:
            return f"has no `{name}`"
    for name, value in table.items():
        if name not in (Recipe if kind == "finding" else Clue).__dataclass_fields__:
            return f"has the unknown key `{name}`"
        if name in _TEXTS and not isinstance(value, str):
            return f"needs text for `{name}`"
        if name in _LISTS and not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
            return f"needs a list of texts for `{name}`"
        if name == "exits" and (unknown := set(value) - EXIT_NAMES):
            return f"names the unknown exit {min(unknown)}"
        if name == "rank" and not isinstance(value, int):
            return "needs a whole number for `rank`"
        if name == "severity" and value not in get_args(Severity):
            return f"needs one of {', '.join(get_args(Severity))} for `severity`"
    return None


def _fill(template: str, values: Mapping[str, object]) -> str:
    """`{name}` takes a value; `{name|text}` falls back on the text, and a bare one on `NAME`."""

    def replace(placeholder: re.Match[str]) -> str:
        name, fallback = placeholder.groups()
        if values.get(name) not in (None, ""):
            return str(values[name])
        return name.upper() if fallback is None else fallback

    return PLACEHOLDER.sub(replace, template)
