"""This module lists the keys of `tfenv.toml` and of `[tool.tfenv]`, and validates their values."""

from collections.abc import Callable
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tfenv.errors import BadRequest
from tfenv.project.model import PYPROJECT_FILE
from tfenv.request import Group
from tfenv.util.documents import get_list
from tfenv.util.requirement_lines import is_valid_name, normalize_name
from tfenv.util.words import find_nearest_name, join_words

PROJECT_FORMAT = 1

LIST_KEYS = ("platforms", "gpus", "packages", "conda-packages", "editable")


class _WrongValue(Exception):
    """A value is not of its key's kind. The message completes the sentence "It must be ..."."""


def _parse_text(value: Any) -> str:
    """Return a text, or a number that should have had quotes, as a text."""
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise _WrongValue("text in quotes")
    text = str(value).strip()
    if not text or "\0" in text:
        raise _WrongValue("text in quotes")
    return text


def _parse_texts(value: Any) -> tuple[str, ...]:
    """Return a list's texts without the empty and the repeated ones. A lone text is a list of one."""
    try:
        texts = [_parse_text(item) for item in get_list(value) if item != ""]
    except _WrongValue:
        raise _WrongValue("a list of texts in quotes") from None
    return tuple(dict.fromkeys(texts))


def _parse_platforms(value: Any) -> tuple[str, ...]:
    return tuple(name.lower() for name in _parse_texts(value))


def _parse_choice(value: Any, *, choices: tuple[str, ...]) -> str:
    if isinstance(value, str):
        choice = value.strip().lower()
        if choice in choices:
            return choice
    raise _WrongValue(join_words(choices, "or"))


def _parse_date(value: Any) -> date:
    try:
        return datetime.fromisoformat(str(value).strip()).date()
    except ValueError:
        raise _WrongValue("a date, with the year first") from None


def _parse_switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise _WrongValue("true or false, without quotes")
    return value


def _parse_groups(value: Any) -> tuple[Group, ...]:
    if not isinstance(value, dict):
        raise _WrongValue("a table of named lists")
    groups: dict[str, Group] = {}
    for written_name, lines in value.items():
        name = normalize_name(written_name)
        if not is_valid_name(written_name):
            raise _WrongValue(f"a table with names of letters, digits and dashes, unlike {written_name!r}")
        if name in groups:
            raise _WrongValue(f"a table that has each name once, but it has {name} twice")
        if _is_key_below_groups(name, lines):
            raise _WrongValue(f"a table of groups only. Move `{written_name}` above the line [groups]")
        try:
            groups[name] = Group(name, _parse_texts(lines))
        except _WrongValue:
            raise _WrongValue(f"a table of lists of texts, unlike `{written_name}`") from None
    return tuple(groups.values())


class _Key(NamedTuple):
    parse: Callable[[Any], Any]
    example: str  # a right value, which an error's hint shows


_KEYS = {
    "format": _Key(_parse_text, str(PROJECT_FORMAT)),
    "name": _Key(_parse_text, '"thesis"'),
    "tf": _Key(_parse_text, '"2.10"'),
    "python": _Key(_parse_text, '"3.10"'),
    "device": _Key(partial(_parse_choice, choices=("auto", "gpu", "cpu")), '"gpu"'),
    "backend": _Key(partial(_parse_choice, choices=("conda", "pip")), '"pip"'),
    "platforms": _Key(_parse_platforms, '["linux-64", "win-64"]'),
    "packages": _Key(_parse_texts, '["pandas", "scipy>=1.7"]'),
    "conda-packages": _Key(_parse_texts, '["ffmpeg", "gdal>=3.6"]'),
    "editable": _Key(_parse_texts, '[".", "../my-library"]'),
    "groups": _Key(_parse_groups, '{ dev = ["pytest"] }'),
    "install-project": _Key(_parse_switch, "false"),
    "driver": _Key(_parse_text, '"470.82"'),
    "gpus": _Key(_parse_texts, '["RTX 3060", "A100"]'),
    "glibc": _Key(_parse_text, '"2.17"'),
    "macos": _Key(_parse_text, '"14"'),
    "as-of": _Key(_parse_date, "2022-12-20"),
    "prefer-date": _Key(_parse_date, "2019-03-31"),
    "matrix-dir": _Key(_parse_text, '"tfenv-data"'),
}

# For each key that only one kind of file has, the hint for the other kind.
_NOT_IN_PYPROJECT = {
    "packages": "Move the packages to the list `dependencies` under [project].",
    "groups": "Move the groups to the table [dependency-groups].",
}
_NOT_IN_TFENV_TOML = {
    "install-project": 'Delete the line. To install the project itself, write `editable = ["."]`.',
}

# What people would guess, where spelling alone does not lead to the key.
_KEY_FOR_GUESS = {
    "tensorflow": "tf",
    "version": "tf",
    "dependencies": "packages",
    "requirements": "packages",
    "with": "packages",
    "conda": "conda-packages",
    "with-conda": "conda-packages",
    "dependency-groups": "groups",
    "dev-dependencies": "groups",
    "cards": "gpus",
    "osx": "macos",
    "date": "as-of",
}


def normalize_key(written_key: str) -> str:
    """Return a key in its standard spelling: `As_Of` becomes `as-of`."""
    return written_key.strip().lower().replace("_", "-")


def _is_key_below_groups(name: str, value: Any) -> bool:
    """Tell whether a line under `[groups]` is really a key that was added at the end of the file.

    TOML puts every line below a heading into that table.
    """
    return name in LIST_KEYS or (name in _KEYS and not isinstance(value, list))


def parse_keys(document: dict[str, Any], path: Path) -> dict[str, Any]:
    """Return a project file's validated values, each under the standard spelling of its key."""
    # The format is checked first, since the unknown keys of a newer format are not mistakes.
    format_first = sorted(document, key=lambda written_key: normalize_key(written_key) != "format")

    misplaced_keys = _list_misplaced_keys(path)
    values: dict[str, Any] = {}
    for written_key in format_first:
        key = normalize_key(written_key)
        if key not in _KEYS:
            raise _unknown_key_error(written_key, document[written_key], path)
        if key in misplaced_keys:
            raise BadRequest(f"{_describe_place(path)} cannot have the key `{key}`", hint=misplaced_keys[key])
        if key in values:
            raise BadRequest(f"{path} sets `{key}` twice", hint="Keep one of the two lines.")
        values[key] = _parse_value(key, document[written_key], path)
        if key == "format" and values[key] != str(PROJECT_FORMAT):
            raise BadRequest(
                f"{path} has format {values[key]}, and this tfenv reads format {PROJECT_FORMAT}",
                hint="Upgrade tfenv.",
            )
    return values


def _list_misplaced_keys(path: Path) -> dict[str, str]:
    return _NOT_IN_PYPROJECT if path.name == PYPROJECT_FILE else _NOT_IN_TFENV_TOML


def _describe_place(path: Path) -> str:
    return f"[tool.tfenv] in {path}" if path.name == PYPROJECT_FILE else str(path)


def _parse_value(key: str, value: Any, path: Path) -> Any:
    try:
        return _KEYS[key].parse(value)
    except _WrongValue as expected:
        raise BadRequest(
            f"`{key}` in {path} must be {expected}", hint=f"Write it as in `{key} = {_KEYS[key].example}`."
        ) from None


def _unknown_key_error(written_key: str, value: Any, path: Path) -> BadRequest:
    misplaced_keys = _list_misplaced_keys(path)
    if _is_table_of_known_keys(value):
        hint = f"Remove the heading [{written_key}]. Its keys need no heading of their own."
    elif written_key == "tool" and isinstance(value, dict) and "tfenv" in value:
        hint = f"Remove the heading [tool.tfenv]. Only {PYPROJECT_FILE} needs it."
    else:
        nearest = _find_nearest_key(written_key)
        hint = misplaced_keys.get(nearest, f"Did you mean `{nearest}`?")
    keys = [key for key in _KEYS if key not in misplaced_keys]
    return BadRequest(
        f"{_describe_place(path)} has an unknown key, {written_key!r}",
        context=f"The keys are {', '.join(keys)}.",
        hint=hint,
    )


def _is_table_of_known_keys(value: Any) -> bool:
    if not isinstance(value, dict) or not value:
        return False
    return all(normalize_key(key) in _KEYS for key in value)


def _find_nearest_key(written_key: str) -> str:
    nearest = find_nearest_name(normalize_key(written_key), [*_KEYS, *_KEY_FOR_GUESS], similarity=0)
    assert nearest is not None
    return _KEY_FOR_GUESS.get(nearest, nearest)
