"""This module takes typed values out of a parsed lock file, and defines the reasons to refuse one.

`where` is always the table's name in a message, such as `the request`.
"""

import re
from typing import Any, TypeVar

from packaging.version import Version

Value = TypeVar("Value")

_FORMAT_VERSION = re.compile(r"(?P<major>[0-9]{1,6})(\.[0-9]+)?")


class DamagedLock(Exception):
    """The lock is cut off or was edited. The message is a clause that says what is wrong."""


class MergedLock(DamagedLock):
    """The lock has more packages than it was written with, as when git has merged two of its versions."""


class ForeignLock(Exception):
    """Another tool wrote the file."""


class NewerLock(Exception):
    """The lock is in a later format than this tfenv reads. The message names both."""


def read_field(table: Any, key: str, kind: type[Value], where: str, *, default: Value | None = None) -> Value:
    """Return a value of exactly this type. Without a default, the key is required."""
    if not isinstance(table, dict):
        raise DamagedLock(f"{where} is not a table")
    value = table.get(key, default)
    if value is None:
        raise DamagedLock(f"{where} has no `{key}`")
    if type(value) is not kind:
        raise DamagedLock(f"`{key}` of {where} is of the wrong type")
    return value


def read_optional_field(table: dict[str, Any], key: str, kind: type[Value], where: str) -> Value | None:
    """Return a value of exactly this type, or None if the key is absent."""
    if key not in table:
        return None
    return read_field(table, key, kind, where)


def read_lines(table: Any, key: str, where: str) -> tuple[str, ...]:
    """Return a list of one-line strings. An absent key means an empty list."""
    values = read_field(table, key, list, where, default=[])
    if not all(isinstance(value, str) and value.isprintable() for value in values):
        raise DamagedLock(f"`{key}` of {where} is not a list of single lines")
    return tuple(values)


def parse_version(text: str) -> Version:
    try:
        return Version(text)
    except ValueError:
        raise DamagedLock(f"{text!r} is not a version") from None


def check_format_version(claimed: object, *, supported: int, label: str) -> None:
    """Refuse a file unless the major version of its format is between 1 and the supported one."""
    version = _FORMAT_VERSION.fullmatch(str(claimed))
    if not version or int(version["major"]) < 1:
        raise DamagedLock(f"it has no valid {label}")
    if int(version["major"]) > supported:
        raise NewerLock(f"Its {label} is {claimed}; this tfenv reads up to {supported}.")
