"""This module changes the keys and lists of a TOML file in place, and keeps its comments and layout."""

import codecs
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array, Table

from tfenv.errors import BadRequest
from tfenv.util.documents import check_no_merge_conflict
from tfenv.util.requirement_lines import merge_lines, normalize_name
from tfenv.util.text import read_text

# The keys that lead to a value, such as `("project", "dependencies")`. The file may spell them otherwise.
Place = tuple[str, ...]

# The last line of a list that has its closing bracket on a line of its own, and no comma at a line's start.
_LAST_LINE_OF_TALL_LIST = re.compile(r"(?:^\[|\n(?P<indent>[ \t]*)[^,\s])[^\n]*\n\s*\]\Z")


class EditableDocument:
    """A TOML file that is being edited in memory."""

    def __init__(self, path: Path, *, missing_ok: bool = False) -> None:
        is_new = missing_ok and not os.path.lexists(path)
        text = "" if is_new else read_text(path)
        check_no_merge_conflict(text, path)
        try:
            self._document = tomlkit.parse(text)
        except TOMLKitError as error:
            raise BadRequest(f"tfenv cannot edit {path}: {error}", hint="Correct that line.") from error
        self._path = path
        self._original_bytes = b"" if is_new else path.read_bytes()

    @property
    def text(self) -> str:
        """The present text, with a plain line feed at the end of each line."""
        return tomlkit.dumps(self._document)

    @property
    def text_to_save(self) -> str:
        """The present text, with the file's own line ends and its UTF-8 byte-order mark."""
        text = self.text
        if b"\r" in self._original_bytes:
            text = text.replace("\n", "\r\n")
        if self._original_bytes.startswith(codecs.BOM_UTF8):
            text = f"\ufeff{text}"
        return text

    def get(self, place: Place) -> Any:
        """Return the value at this place, or None."""
        value: Any = self._document
        for key in place:
            if not isinstance(value, dict):
                return None
            value = value.get(_find_spelling(value, key))
        return value

    def list_places_under(self, place: Place) -> list[Place]:
        """Return the place of each key in a table."""
        table = self.get(place)
        return [(*place, key) for key in table] if isinstance(table, dict) else []

    def get_lines(self, place: Place) -> list[str]:
        """Return the texts in a list. A lone text is a list of one."""
        value = self.get(place)
        items = value if isinstance(value, list) else [value]
        return [item.strip() for item in items if isinstance(item, str) and item.strip()]

    def set(self, place: Place, value: Any) -> None:
        """Give a key its value, and add any table on the way to it."""
        table: Any = self._document
        for key in place[:-1]:
            spelling = _find_spelling(table, key)
            if spelling not in table:
                table[spelling] = tomlkit.table(is_super_table=key == "tool")
            table = table[spelling]
            if not isinstance(table, dict):
                raise BadRequest(
                    f"`{spelling}` in {self._path} must be a table",
                    hint=f"Write it as a heading, [{spelling}].",
                )
        table[_find_spelling(table, place[-1])] = _as_item(value)

    def delete(self, place: Place) -> None:
        """Delete a key, if the file has it."""
        if self.get(place) is not None:
            table = self.get(place[:-1])
            del table[_find_spelling(table, place[-1])]

    def end_with_blank_line(self, place: Place) -> None:
        """Set a new table apart from the heading after it. tomlkit puts it beside the other `tool` tables."""
        table = self.get(place)
        if isinstance(table, Table) and not self.text.endswith(table.as_string()):
            table.add(tomlkit.nl())

    def add_lines(self, place: Place, lines: Sequence[str], name_of: Callable[[str], str]) -> None:
        """Add lines to a list. A line takes the place of an old one that has the same name."""
        if not lines:
            return
        old_lines = self.get_lines(place)
        merged_lines = merge_lines(old_lines, lines, name_of)
        unplaced = [line for line in merged_lines if line not in old_lines]

        def replace_line(old_line: str) -> str | None:
            if old_line in merged_lines:
                return old_line
            for line in unplaced:
                if name_of(line) == name_of(old_line):
                    unplaced.remove(line)
                    return line
            return None

        self.rewrite_lines(place, replace_line)
        array = self._ensure_array(place)
        for line in unplaced:
            _append(array, line)

    def rewrite_lines(self, place: Place, rewrite: Callable[[str], str | None]) -> bool:
        """Replace each line of a list with what the function returns, or delete it for None.

        A new line keeps the comment beside the old one. Return whether anything changed.
        """
        new_lines = {line: rewrite(line) for line in dict.fromkeys(self.get_lines(place))}
        changes = {old: new for old, new in new_lines.items() if old != new}
        if not changes:
            return False
        array = self._ensure_array(place)
        for position in reversed(range(len(array))):  # backwards, so that a deletion shifts nothing to come
            item = array[position]
            if isinstance(item, str) and item.strip() in changes:
                new_line = changes[item.strip()]
                if new_line is None:
                    del array[position]
                else:
                    array[position] = _as_item(new_line)
        return True

    def _ensure_array(self, place: Place) -> Any:
        if not isinstance(self.get(place), list):  # it is missing, or is a lone text
            array = tomlkit.array().multiline(True)
            array.extend(self.get_lines(place))
            self.set(place, array)
        return self.get(place)


def quote_text(text: str) -> str:
    """Return a TOML string. It has single quotes where those save escaping a marker's double ones."""
    return str(_as_item(text).as_string())


def _append(array: Array, line: str) -> None:
    """Add an item to a list. On a line of its own it ends in a comma, so that git's merges stay valid."""
    last_line = _LAST_LINE_OF_TALL_LIST.search(array.as_string())
    if last_line:  # here, tomlkit's `append` can leave out the new comma, or even the one before it
        array.add_line(_as_item(line), indent=last_line["indent"] or "    ")
    else:
        array.append(_as_item(line))


def _as_item(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.encode(errors="replace").decode()  # a folder's name may not be valid Unicode
    fits_single_quotes = text.isprintable() and "'" not in text
    return tomlkit.string(text, literal=fits_single_quotes and '"' in text)


def _find_spelling(table: dict[str, Any], key: str) -> str:
    """Return a key as this table spells it, or unchanged if the table lacks it."""
    if key in table:
        return key
    for written_key in table:
        if normalize_name(written_key) == normalize_name(key):
            return written_key
    return key
