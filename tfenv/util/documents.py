"""This module reads TOML, YAML and INI files, and says plainly what is wrong with a broken one."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomli

from tfenv.errors import BadRequest
from tfenv.util.text import read_text

MAX_NESTING = 32
MAX_VALUES = 200_000  # a conda lock has a few dozen for each package

# The lines that git puts around a conflict. A half-finished fix may leave only some of them.
_CONFLICT_MARKER = re.compile(r"^(?:(?:<{7}|>{7})(?: .*)?|={7})$", re.MULTILINE)


class MergeConflict(BadRequest):
    """A refusal of a file that still holds both sides of a conflict from git."""

    def __init__(self, path: Path, line_number: int) -> None:
        super().__init__(
            f"{path} has a git merge conflict at line {line_number}",
            hint="Open the file and keep the lines that you want. "
            "Then delete the lines that start with `<<<<<<<`, `=======` and `>>>>>>>`.",
        )
        self.line_number = line_number


class _PasteDamage(NamedTuple):
    """A fault that copying from a web page or a chat leaves in a line. No parser's own message names it."""

    pattern: str
    advice: str


_PASTE_DAMAGE = (
    _PasteDamage(r"^\s*```", "is a Markdown code fence. Delete it."),
    _PasteDamage(
        r"^[^#\n]*[\xa0\u2007\u202f\u3000]", "has a no-break or wide space. Replace it with a normal space."
    ),
    _PasteDamage(r"^[^#\n]*[\u2018\u2019\u201c\u201d]", "has a curly quote. Replace it with a straight one."),
)
_YAML_PASTE_DAMAGE = (*_PASTE_DAMAGE, _PasteDamage(r"^ *\t", "is indented with a tab. YAML needs spaces."))


def read_toml(
    path: Path, *, hint: str, parse_float: Callable[[str], Any] = float, encoding: str | None = None
) -> dict[str, Any]:
    """Read a TOML file, or raise BadRequest with the hint.

    The encoding is detected unless it is given. Pass `encoding="utf-8"` for the files that tfenv ships.
    """
    return parse_toml(read_text(path, encoding=encoding), path, hint=hint, parse_float=parse_float)


def parse_toml(
    text: str,
    path: Path,
    *,
    hint: str,
    parse_float: Callable[[str], Any] = float,
    hints_by_error: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Parse the text of a TOML file, or raise BadRequest with the hint. The path is only for messages.

    `hints_by_error` has better hints for some of the parser's own messages.
    """
    _check_comma_count(text, path)
    try:
        document = tomli.loads(text, parse_float=parse_float)
    except RecursionError as error:
        raise _too_deep_error(path, hint) from error
    except ValueError as error:
        check_no_merge_conflict(text, path)
        if isinstance(error, tomli.TOMLDecodeError):
            damage = _describe_paste_damage(text, [error.lineno], _PASTE_DAMAGE)
            hint = damage or (hints_by_error or {}).get(error.msg, hint)
        raise BadRequest(f"{path} is not valid TOML: {error}", hint=hint) from error
    if _is_nested_too_deep(document):
        raise _too_deep_error(path, hint)
    return document


def read_yaml(path: Path, *, hint: str) -> Any:
    """Read a YAML file, or raise BadRequest with the hint.

    Every scalar comes back as text, so that `3.10` is never the number 3.1.
    """
    return _parse_yaml(path, hint, as_nodes=False)


def read_yaml_nodes(path: Path, *, hint: str) -> Any:
    """Read a YAML file as PyYAML's nodes, which know their lines. An alias gives the same node again."""
    return _parse_yaml(path, hint, as_nodes=True)


def _parse_yaml(path: Path, hint: str, *, as_nodes: bool) -> Any:
    import yaml  # slow to import, and only locks and conda's files need it

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    text = read_text(path)
    check_no_merge_conflict(text, path)  # YAML can take git's lines for a part of a long text
    _check_comma_count(text, path)
    try:
        _check_yaml_limits(text, loader, path, hint, allows_aliases=as_nodes)
        return yaml.compose(text, Loader=loader) if as_nodes else yaml.load(text, Loader=loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        if mark:
            line_number = mark.line + 1
            suspects = [line_number, line_number - 1]  # YAML often notices a fault one line late
            hint = _describe_paste_damage(text, suspects, _YAML_PASTE_DAMAGE) or hint
        raise BadRequest(f"{path} is not valid YAML", context=str(error), hint=hint) from error


def read_ini(path: Path, *, hint: str) -> dict[str, dict[str, str]]:
    """Return the values of a setup.cfg by section and key. To setuptools, `-` in a key is `_`."""
    import configparser  # slow to import, and few projects have such a file

    text = read_text(path)
    check_no_merge_conflict(text, path)
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text, path.name)
    except (configparser.Error, AttributeError) as error:  # AttributeError: a continuation of a bad line
        # The parser's own message repeats the line, which may hold a password.
        line_number = re.search(r"line:? +(\d+)", str(error))
        context = f"The mistake is in line {line_number[1]}." if line_number else ""
        kind = "tox.ini" if path.name == "tox.ini" else "setup.cfg"
        raise BadRequest(f"{path} is not a valid {kind}", context=context, hint=hint) from error
    document = {}
    for section in parser.sections():
        document[section] = {key.replace("-", "_"): value for key, value in parser[section].items()}
    return document


def check_no_merge_conflict(text: str, path: Path) -> None:
    """Raise MergeConflict if git left the marks of a conflict in the text of this file."""
    marker = _CONFLICT_MARKER.search(text)
    if marker:
        raise MergeConflict(path, text.count("\n", 0, marker.start()) + 1)


def get_table(document: Any, *keys: str) -> dict[str, Any]:
    """Return the table under these nested keys. It is empty if it is missing, or is not a table."""
    table = document
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def get_list(value: Any) -> list[Any]:
    """Return a value as a list. A lone value is a list of one, and a missing value is an empty list."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _check_comma_count(text: str, path: Path) -> None:
    """Refuse a huge list at once. A parser would take seconds to count its values."""
    if text.count(",") > MAX_VALUES:
        raise _too_many_values_error(path)


def _check_yaml_limits(text: str, loader: Any, path: Path, hint: str, *, allows_aliases: bool) -> None:
    """Refuse aliases, deep nesting and too many values before loading, since each can exhaust the memory."""
    import yaml  # slow to import

    depth = value_count = 0
    for event in yaml.parse(text, Loader=loader):
        if isinstance(event, yaml.NodeEvent):
            value_count += 1
        if value_count > MAX_VALUES:
            raise _too_many_values_error(path)
        if isinstance(event, yaml.AliasEvent) and not allows_aliases:
            raise BadRequest(
                f"{path} uses the YAML alias *{event.anchor}, and tfenv cannot read aliases",
                hint="Write the value out in full.",
            )
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > MAX_NESTING:
            raise _too_deep_error(path, hint)


def _is_nested_too_deep(document: dict[str, Any]) -> bool:
    level: list[Any] = [document]
    for _ in range(MAX_NESTING):
        children: list[Any] = []
        for node in level:
            if isinstance(node, dict):
                children.extend(node.values())
            elif isinstance(node, list):
                children.extend(node)
        level = children
    return bool(level)


def _describe_paste_damage(
    text: str, line_numbers: Sequence[int], kinds: Sequence[_PasteDamage]
) -> str | None:
    """Return advice on the first of these lines that pasting has damaged, if any."""
    lines = text.split("\n")
    for number in line_numbers:
        if not 1 <= number <= len(lines):
            continue
        for damage in kinds:
            if re.search(damage.pattern, lines[number - 1]):
                return f"Line {number} {damage.advice}"
    return None


def _too_many_values_error(path: Path) -> BadRequest:
    return BadRequest(
        f"{path} has more than the limit of {MAX_VALUES:,} values", hint="Check that this is the right file."
    )


def _too_deep_error(path: Path, hint: str) -> BadRequest:
    return BadRequest(f"{path} is nested deeper than the limit of {MAX_NESTING} levels", hint=hint)
