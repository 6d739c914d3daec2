"""This module reads the keys of one row of a TOML file. Each error names the file, the row and the key.

A value is read by a parser: any function that takes text, and raises ValueError if it is not valid.
"""

import re
from collections.abc import Callable, Collection, Mapping
from datetime import date, datetime
from functools import cache
from typing import Any, TypeVar

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.platforms import PLATFORMS
from tfenv.request import Backend, Device

T = TypeVar("T")

ROW_HINT = "Correct the row. docs/reference/formats.md describes each key."

_BACKENDS: tuple[Backend, ...] = ("conda", "pip")
_DEVICES: tuple[Device, ...] = ("cpu", "gpu")
_KEYS_OF_ANY_ROW = {"source", "reason"}  # a row may explain itself, whether or not its record keeps that
_NUMBER_LIMIT = 100_000  # far above any driver branch or count of days

# A name and its range, as in `numpy>=1.20,<2`. `packaging.requirements` is too slow to import for this.
_REQUIREMENT = re.compile(r"[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?(?P<range>(?:[<>=!~].*)?)", re.ASCII)

# These are cached because the same few versions and ranges come up in hundreds of rows.
parse_version = cache(Version)
parse_specifier = cache(SpecifierSet)


class Row:
    """One row of a TOML table. It remembers which keys were read, so that it can report the others."""

    def __init__(self, values: Mapping[str, Any], place: str) -> None:
        self.values = values
        self.place = place  # such as `recipes/caps.toml, cap 3`
        self._keys_read: set[str] = set()

    def required(self, key: str, parser: Callable[[str], T]) -> T:
        """Parse the text of a key that must be there."""
        value = self.optional(key, parser)
        if value is None:
            raise self.error(key, "is missing")
        return value

    def optional(self, key: str, parser: Callable[[str], T]) -> T | None:
        """Parse the text of a key, or return None if it is left out."""
        text = self._get(key, str, "must be text in quotes")
        if text is None:
            return None
        return self.parse(key, text, parser)

    def text(self, key: str) -> str:
        """Return the text of a key, which is empty if it is left out."""
        return self.optional(key, str) or ""

    def items(self, key: str, parser: Callable[[str], T]) -> tuple[T, ...]:
        """Parse each text in a list, which is empty if it is left out."""
        texts = self._get(key, list, "must be a list") or []
        if not all(isinstance(text, str) for text in texts):
            raise self.error(key, "must contain only text in quotes")
        return tuple(self.parse(key, text, parser) for text in texts)

    def flag(self, key: str) -> bool:
        """Return a boolean, which is false if it is left out."""
        return bool(self._get(key, bool, "must be true or false"))

    def number(self, key: str) -> int | None:
        """Return a small whole number, or None if it is left out."""
        number = self._get(key, int, "must be a whole number")
        if number is not None and not 0 <= number < _NUMBER_LIMIT:
            raise self.error(key, f"cannot be {number}")
        return number

    def day(self, key: str) -> date:
        """Return a date that must be there, without any time of day."""
        day = self._get(key, date, "must be a day, such as 2026-11-30")
        if day is None:
            raise self.error(key, "is missing")
        if isinstance(day, datetime):
            return day.date()
        return day

    def table(self, key: str) -> "Row":
        """Return a nested table, which is empty if it is left out."""
        values = self._get(key, dict, "must be a table") or {}
        return Row(values, f"{self.place}, {key}")

    def parse(self, key: str, text: str, parser: Callable[[str], T]) -> T:
        """Parse a text that belongs to this key, and blame the key if the parser refuses it."""
        try:
            return parser(text)
        except (ValueError, re.error) as error:
            raise self.error(key, f"cannot be {text!r}") from error

    def reject_unread_keys(self) -> None:
        """Raise an error if the row has a key that was never read, since it is probably misspelt."""
        for key in self.values:
            if key not in self._keys_read and key not in _KEYS_OF_ANY_ROW:
                raise self.error(key, "is not a key of this table")

    def error(self, key: str, problem: str) -> BadRequest:
        """Return the error to raise for a problem with this key, such as `is missing`."""
        return BadRequest(f"{self.place}: `{key}` {problem}", hint=ROW_HINT)

    def _get(self, key: str, expected_type: type[T], problem: str) -> T | None:
        self._keys_read.add(key)
        value = self.values.get(key)
        if value is not None and not isinstance(value, expected_type):
            raise self.error(key, problem)
        return value


def parse_plain_requirement(line: str) -> str:
    """Check a requirement that has no extras and no marker, and return it without spaces."""
    compact_line = line.replace(" ", "")
    match = _REQUIREMENT.fullmatch(compact_line)
    if not match:
        raise ValueError(line)
    parse_specifier(match["range"])
    return compact_line


def parse_platform_name(text: str) -> str:
    """Return the text if it is the name of a platform."""
    return _parse_choice(text, PLATFORMS)


def parse_backend(text: str) -> Backend:
    """Return the text if it is the name of a back end."""
    return _parse_choice(text, _BACKENDS)


def parse_device(text: str) -> Device:
    """Return the text if it is the name of a device."""
    return _parse_choice(text, _DEVICES)


def _parse_choice(text: str, choices: Collection[T]) -> T:
    for choice in choices:
        if choice == text:
            return choice
    raise ValueError(text)
