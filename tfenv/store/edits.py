"""This module changes several of the user's files together, and can undo the change."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypedDict

from tfenv.store.paths import real_path
from tfenv.util.files import write_atomically

# It maps each byte to one character, so JSON can hold a file's exact bytes, whatever their encoding.
_BYTES_AS_TEXT = "latin-1"


class UndoEntry(TypedDict):
    """The facts needed to undo the edit of one file. The keys are a stored format."""

    path: str
    old: str | None  # None if the file did not exist
    new: str


def write_together(edits: Mapping[Path, str], *, environment_files: Mapping[Path, str] | None = None) -> None:
    """Give each file its new text. If one cannot be written, put back those that were.

    The `environment_files` are written last. They are tfenv's own, so a link among them is not followed.
    """
    all_edits = {**_follow_links(edits), **(environment_files or {})}
    undo_entries = [_make_undo_entry(path, text) for path, text in all_edits.items()]
    try:
        for path, text in all_edits.items():
            write_atomically(path, text)
    except BaseException:
        undo_edits(undo_entries)
        raise


def prepare_undo(edits: Mapping[Path, str]) -> list[UndoEntry]:
    """Note what the files hold, before they are edited."""
    return [_make_undo_entry(path, text) for path, text in _follow_links(edits).items()]


def undo_edits(entries: Iterable[UndoEntry]) -> None:
    """Put back each file, unless it was never written or the user has edited it since."""
    for entry in entries:
        path = Path(entry["path"])
        holds_new_text = path.exists() and path.read_bytes() == entry["new"].encode()
        if not holds_new_text:
            continue
        if entry["old"] is None:
            path.unlink()
        else:
            write_atomically(path, entry["old"].encode(_BYTES_AS_TEXT))


def _follow_links(edits: Mapping[Path, str]) -> dict[Path, str]:
    """Return the edits with each symbolic link's target in its place, so that the user's link stays."""
    return {real_path(path): text for path, text in edits.items()}


def _make_undo_entry(path: Path, new_text: str) -> UndoEntry:
    old_text = path.read_bytes().decode(_BYTES_AS_TEXT) if path.exists() else None
    return UndoEntry(path=str(path), old=old_text, new=new_text)
