"""Checked access to one row of a TOML file. A fault names the file, the row and the key."""

import re
from collections.abc import Callable, Collection, Mapping
from datetime import date, datetime
from functools import cache
from typing import Any, TypeVar

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest

T = TypeVar("T")

HINT = "Correct the row. docs/releases.md describes each key."

# The same few versions and ranges come up in hundreds of rows.
parse_version = cache(Version)
parse_specifier = cache(SpecifierSet)

_REQUIREMENT = re.compile(r"[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?((?:[<>=!~].*)?)", re.ASCII)


def check_requirement(line: str) -> str:
    named = _REQUIREMENT.fullmatch(line.replace(" ", ""))
    if not named:
        raise ValueError(line)
    parse_specifier(named[1])
    return named[0]


def one_of(choices: Collection[T]) -> Callable[[str], T]:
    def check(text: str) -> T:
        for choice in choices:
            if choice == text:
                return choice
        raise ValueError(text)

    return check


class Row:
    def __init__(self, values: Mapping[str, Any], place: str) -> None:
        self.values, self.place = values, place
        self._read: set[str] = set()

    def fault(self, key: str, problem: str) -> BadRequest:
        return BadRequest(f"{self.place}: `{key}` {problem}", hint=HINT)

    def optional(self, key: str, parse: Callable[[str], T]) -> T | None:
        text = self._typed(key, str, "must be text in quotes")
        return None if text is None else self.parsed(key, text, parse)

    def required(self, key: str, parse: Callable[[str], T]) -> T:
        value = self.optional(key, parse)
        if value is None:
            raise self.fault(key, "is missing")
        return value

    def text(self, key: str) -> str:
        return self.optional(key, str) or ""

    def each(self, key: str, parse: Callable[[str], T]) -> tuple[T, ...]:
        items = self._typed(key, list, "must be a list") or []
        if not all(isinstance(item, str) for item in items):
            raise self.fault(key, "must hold only text in quotes")
        return tuple(self.parsed(key, item, parse) for item in items)

    def flag(self, key: str) -> bool:
        return bool(self._typed(key, bool, "must be true or false"))

    def number(self, key: str) -> int | None:
        number = self._typed(key, int, "must be a whole number")
        if number is not None and not 0 <= number < 10**5:
            raise self.fault(key, f"cannot be {number}")
        return number

    def day(self, key: str) -> date:
        day = self._typed(key, date, "must be a day, such as 2026-11-30")
        if day is None:
            raise self.fault(key, "is missing")
        return day.date() if isinstance(day, datetime) else day

    def table(self, key: str) -> "Row | None":
        values = self._typed(key, dict, "must be a table")
        return None if values is None else Row(values, f"{self.place}, {key}")

    def parsed(self, key: str, text: str, parse: Callable[[str], T]) -> T:
        try:
            return parse(text)
        except (ValueError, re.error) as error:
            raise self.fault(key, f"cannot be {text!r}") from error

    def finish(self) -> None:
        """A misspelt key must not be ignored in silence."""
        for key in self.values.keys() - self._read - {"source", "reason"}:
            raise self.fault(key, "is not a key of this table")

    def _typed(self, key: str, kind: type[T], problem: str) -> T | None:
        self._read.add(key)
        value = self.values.get(key)
        if value is not None and not isinstance(value, kind):
            raise self.fault(key, problem)
        return value
