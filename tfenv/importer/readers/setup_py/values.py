"""This module defines the values that the names in a setup.py can have.

A known value is a string, a number, None, a dict or a tuple, which stands for a list or a set too. No value
is changed in place, so the two branches of an `if` can share them.
"""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tfenv.importer.syntax.common import UNKNOWN_TEXT


@dataclass(frozen=True)
class Unknown:
    """The value of an expression that only running the script would show."""

    node: ast.expr


@dataclass(frozen=True)
class FileContent:
    """Anything that was made from a file: the open file, its text, its lines or one of them."""

    name: str
    line_number: int = field(compare=False)


@dataclass(frozen=True)
class Condition:
    """The result of a test that may go either way. Its markers are empty if no marker can express it."""

    if_true: str = ""
    if_false: str = ""


@dataclass(frozen=True)
class Alternatives:
    """A value that depends on the branches that the script takes."""

    options: tuple[tuple[Any, str], ...]  # each value, with the marker under which it holds, if any


def is_known(value: Any) -> bool:
    """Tell whether a value is known, and so is everything in it."""
    return all(isinstance(part, (str, int, float, tuple, dict, type(None))) for part in walk(value))


def walk(value: Any) -> Iterator[Any]:
    """Yield a value and everything in it."""
    yield value
    if isinstance(value, Alternatives):
        value = tuple(option for option, _marker in value.options)
    elif isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, tuple):
        for item in value:
            yield from walk(item)


def as_text(value: Any) -> str:
    """Return a value as it would appear in a string."""
    return str(value) if isinstance(value, (str, int, float)) else UNKNOWN_TEXT


def join_markers(*markers: str, operator: str = "and") -> str:
    """Join the markers that are not empty."""
    parts = [marker for marker in dict.fromkeys(markers) if marker]
    if len(parts) == 1:
        return parts[0]
    return f" {operator} ".join(f"({part})" for part in parts)


def merge(if_true: Any, if_false: Any, condition: Condition) -> Any:
    """Return one value that stands for what both branches of a test have left in a name."""
    if if_true == if_false:
        return if_true
    if isinstance(if_true, tuple) and isinstance(if_false, tuple):
        items = [item if item in if_false else _only_if(item, condition.if_true) for item in if_true]
        items += [_only_if(item, condition.if_false) for item in if_false if item not in if_true]
        return tuple(items)
    if isinstance(if_true, dict) and isinstance(if_false, dict):
        return {key: _merge_key(key, if_true, if_false, condition) for key in if_true | if_false}
    return Alternatives(((if_true, condition.if_true), (if_false, condition.if_false)))


def for_each_alternative(operation: Callable[..., Any], *operands: Any) -> Any:
    """Apply an operation to the operands. If one has alternatives, so has the result."""
    for position, operand in enumerate(operands):
        if isinstance(operand, Alternatives):
            before, after = operands[:position], operands[position + 1 :]
            return Alternatives(
                tuple(
                    (for_each_alternative(operation, *before, option, *after), marker)
                    for option, marker in operand.options
                )
            )
    return operation(*operands)


def _merge_key(key: Any, if_true: dict[Any, Any], if_false: dict[Any, Any], condition: Condition) -> Any:
    if key not in if_false:
        return _only_if(if_true[key], condition.if_true)
    if key not in if_true:
        return _only_if(if_false[key], condition.if_false)
    return merge(if_true[key], if_false[key], condition)


def _only_if(value: Any, marker: str) -> Any:
    return Alternatives(((value, marker),)) if marker else value
