"""This module builds frozen records from JSON that cannot be trusted to be whole or well formed.

The probe runs in an environment that may be broken, and any line that looks like an event counts as one.
So a missing key, or a value of the wrong type, leaves its field at the default instead of raising.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

RecordT = TypeVar("RecordT")


class _WrongTypeError(Exception):
    """A JSON value does not fit the type of its field."""


def read_record(record_type: type[RecordT], values: Mapping[str, Any]) -> RecordT:
    """Build a dataclass from a JSON object. Every field of the dataclass must have a default."""
    assert is_dataclass(record_type)
    arguments = {}
    for field in fields(record_type):
        if field.name in values:
            with suppress(_WrongTypeError):
                arguments[field.name] = _convert(values[field.name], field.type)
    return record_type(**arguments)


def _convert(value: Any, field_type: Any) -> Any:
    """Return a JSON value as the given type, or raise `_WrongTypeError`."""
    container = get_origin(field_type)
    if container is UnionType:  # always `X | None`
        inner_type, none_type = get_args(field_type)
        assert none_type is NoneType
        return None if value is None else _convert(value, inner_type)
    if container is tuple and isinstance(value, list | tuple):
        return _convert_items(value, item_type=get_args(field_type)[0])
    if container is Mapping and isinstance(value, Mapping):
        return _convert_values(value, value_type=get_args(field_type)[1])
    if container is None:
        return _convert_single(value, field_type)
    raise _WrongTypeError


def _convert_single(value: Any, field_type: type) -> Any:
    if is_dataclass(field_type) and isinstance(value, Mapping):
        return read_record(field_type, value)
    if field_type is Path and value and isinstance(value, str):
        return Path(value)
    if field_type is float and isinstance(value, int):
        return float(value)
    if isinstance(value, field_type):
        return value
    raise _WrongTypeError


def _convert_items(items: list[Any] | tuple[Any, ...], item_type: Any) -> tuple[Any, ...]:
    converted = []
    for item in items:
        with suppress(_WrongTypeError):
            converted.append(_convert(item, item_type))
    return tuple(converted)


def _convert_values(mapping: Mapping[str, Any], value_type: Any) -> dict[str, Any]:
    converted = {}
    for key, value in mapping.items():
        with suppress(_WrongTypeError):
            converted[key] = _convert(value, value_type)
    return converted
