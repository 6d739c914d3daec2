"""This module reads TOML and YAML files, and says plainly what is wrong with a broken one."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomli

from tfenv.errors import BadRequest
from tfenv.util.text import read_text

MAX_NESTING = 32


class _PasteDamage(NamedTuple):
    """A fault that copying from a web page or a chat leaves in a line. No parser's own message names it."""

    pattern: str
    advice: str


_PASTE_DAMAGE = (
    _PasteDamage(r"^\s*```", "is a Markdown code fence. Delete it."),
    _PasteDamage(
        r"^[^#\n]*[\xa0\u2007\u202f\u3000]", "has a no-break or wide space. Type a plain one in its place."
    ),
    _PasteDamage(
        r"^[^#\n]*[\u2018\u2019\u201c\u201d]", "has a typographic quote. Type a straight one in its place."
    ),
)
_YAML_PASTE_DAMAGE = (*_PASTE_DAMAGE, _PasteDamage(r"^ *\t", "is indented with a tab. YAML needs spaces."))


def read_toml(
    path: Path, *, hint: str, parse_float: Callable[[str], Any] = float, encoding: str | None = None
) -> dict[str, Any]:
    """Read a TOML file, or raise BadRequest with the hint.

    The encoding is detected unless it is given. Pass `encoding="utf-8"` for the files that tfenv ships.
    """
    text = read_text(path, encoding=encoding)
    try:
        document = tomli.loads(text, parse_float=parse_float)
    except RecursionError as error:
        raise _too_deep_error(path, hint) from error
    except ValueError as error:
        if isinstance(error, tomli.TOMLDecodeError):
            hint = _describe_paste_damage(text, [error.lineno], _PASTE_DAMAGE) or hint
        raise BadRequest(f"{path} is not valid TOML: {error}", hint=hint) from error
    if _is_nested_too_deep(document):
        raise _too_deep_error(path, hint)
    return document


def read_yaml(path: Path, *, hint: str) -> Any:
    """Read a YAML file, or raise BadRequest with the hint.

    Every scalar comes back as text, so that `3.10` is never the number 3.1.
    """
    import yaml  # slow to import, and only locks and conda's files need it

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    text = read_text(path)
    try:
        _check_yaml_limits(text, loader, path, hint)
        return yaml.load(text, Loader=loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        if mark:
            line_number = mark.line + 1
            suspects = [line_number, line_number - 1]  # YAML often notices a fault one line late
            hint = _describe_paste_damage(text, suspects, _YAML_PASTE_DAMAGE) or hint
        raise BadRequest(f"{path} is not valid YAML", context=str(error), hint=hint) from error


def _check_yaml_limits(text: str, loader: Any, path: Path, hint: str) -> None:
    """Refuse aliases and deep nesting before loading, since either can exhaust the memory."""
    import yaml  # slow to import

    depth = 0
    for event in yaml.parse(text, Loader=loader):
        if isinstance(event, yaml.AliasEvent):
            raise BadRequest(
                f"{path} uses the YAML alias *{event.anchor}, and tfenv reads no aliases",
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


def _too_deep_error(path: Path, hint: str) -> BadRequest:
    return BadRequest(f"{path} is nested deeper than the limit of {MAX_NESTING} levels", hint=hint)
