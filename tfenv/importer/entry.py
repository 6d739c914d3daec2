"""One line of an old project's file, and what became of it."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.network.settings import without_credentials

ANY_VERSION = SpecifierSet()
_SHOWN_CHARACTERS = 120


@dataclass(frozen=True)
class Entry:
    written: str  # as the file has it
    name: str = ""  # normalised; empty for a bare address, and for what names no package
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    extras: tuple[str, ...] = ()
    marker: str = ""
    url: str = ""
    from_conda: bool = False
    build: str = ""  # conda's build string
    built_for: Version | None = None  # the Python that its wheel's name or its build string gives away
    optional: str = ""  # the extra or the development group that it is in
    constraint: bool = False  # from a `-c` file: it limits a package, and does not ask for it
    dropped: bool = False
    reasons: tuple[str, ...] = ()  # why it was changed or dropped

    @property
    def line(self) -> str:
        """The requirement as tfenv passes it on."""
        named = self.name + (f"[{','.join(self.extras)}]" if self.extras else "")
        if self.url:
            return (f"{named} @ " if named else "") + self.url + (f" ; {self.marker}" if self.marker else "")
        return f"{named}{self.specifier}" + (f"; {self.marker}" if self.marker else "")

    def changed(self, reason: str, **fields: Any) -> "Entry":
        return replace(self, reasons=(*self.reasons, reason), **fields)

    def unpinned(self, reason: str) -> "Entry":
        return self.changed(reason, specifier=ANY_VERSION)

    def drop(self, reason: str) -> "Entry":
        return replace(self, dropped=True, reasons=(reason,))


@dataclass(frozen=True)
class Change:
    line: str
    replacement: str | None  # None if it was dropped
    reason: str

    @classmethod
    def of(cls, entry: Entry) -> "Change":
        return cls(entry.written, None if entry.dropped else entry.line, "; ".join(entry.reasons))

    def __str__(self) -> str:
        line = shortened(self.line)
        action = f"dropped {line}" if self.replacement is None else f"changed {line} to {self.replacement}"
        return printable(f"{action}: {self.reason}")


@dataclass(frozen=True)
class Listing:
    """Everything that a project's file asks for. Python is an entry like any other."""

    path: Path
    entries: tuple[Entry, ...]


def printable(text: str) -> str:
    """With no credential, and with no escape code that a stranger's file could send to the terminal."""
    text = re.sub(r"://\S+", lambda address: without_credentials(address[0]), text)
    return "".join(character if character.isprintable() else " " for character in text)


def shortened(text: str) -> str:
    # Cut first, a credential could lose the `@` that gives it away.
    text = printable(text)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."
