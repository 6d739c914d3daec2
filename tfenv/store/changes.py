"""Making, replacing and deleting an environment's folder, so that a kill at any moment loses nothing.

A replacement renames the old folder to a `previous` neighbour, which is also the record of intent:
whoever next holds the lock and finds one moves it back. Renaming it to `discarded` commits.
"""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from tfenv.errors import BadRequest, TfenvError
from tfenv.progress import Progress
from tfenv.store.environment import META_DIR, RECORD_FORMAT, Environment, Record, forget, path_key, remember
from tfenv.util.files import delete_tree, write_atomically
from tfenv.util.paths import home_dir

_UNDO = "undo.json"
_held: set[Path] = set()


@contextmanager
def held(environment: Environment, progress: Progress | None) -> Iterator[None]:
    """The sole right to change this folder. Whatever an earlier run left half done is undone first."""
    if environment.prefix in _held:
        yield
        return
    path = _lock_path(environment)
    lock = filelock.FileLock(path)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        if progress is None:
            raise
        progress.note(f"Waiting for another tfenv that is changing {environment.prefix}")
        lock.acquire()
    _held.add(environment.prefix)
    try:
        _roll_back(environment)
        yield
    finally:
        _held.discard(environment.prefix)
        # The file would litter the user's folder. Windows deletes it only once it is closed;
        # elsewhere it must go while still locked, so that a waiter notices and starts afresh.
        if sys.platform == "win32":
            lock.release()
        with suppress(OSError):
            path.unlink()
        lock.release()


def settle(environment: Environment, progress: Progress | None) -> None:
    """Undo an interrupted replacement. With no `progress` to say so, do not wait for one under way."""
    # An account that may only read leaves it to the owner.
    if os.access(environment.prefix.parent, os.W_OK):
        with suppress(filelock.Timeout), held(environment, progress):
            pass


def check_vacant(environment: Environment) -> None:
    """Refuse a folder that holds anything but the first steps of an interrupted claim."""
    prefix = environment.prefix
    blocker = next(folder for folder in (prefix, *prefix.parents) if os.path.lexists(folder))
    if not blocker.is_dir():
        raise BadRequest(f"{blocker} is a file, not a folder", hint="Give `--prefix` a new or empty folder.")
    if blocker == prefix and (names := _contents(environment)):
        shown = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
        raise BadRequest(
            f"{prefix} holds files that tfenv did not make",
            context=f"It holds {shown}. Nothing was changed.",
            hint=f"Choose a new or empty folder, such as `--prefix {_free_child(prefix)}`.",
        )
    if not os.access(blocker, os.W_OK):
        raise TfenvError(
            f"You cannot write to {blocker}",
            hint="Choose a folder that you can write to, with `--prefix` or TFENV_HOME.",
        )


@contextmanager
def claimed(environment: Environment, record: Record) -> Iterator[None]:
    """Own the empty folder while the block fills it. If the block fails, the folder goes."""
    check_vacant(environment)
    try:
        remember(environment.prefix)
        write_atomically(environment.record_file, record.render())
        yield
        write_atomically(environment.marker, "")
    except BaseException:
        with suppress(OSError):
            _delete_folder(environment.prefix, keep_folder=not record.made_folder)
            if not environment.beside("previous").exists():
                forget(environment.prefix)
        raise


@contextmanager
def set_aside(environment: Environment, edits: Mapping[Path, str]) -> Iterator[None]:
    """Keep the old environment until the block ends well. The files in `edits` change with it, or not."""
    previous = environment.beside("previous")
    undo = [{"path": str(path), "old": _stored_text(path), "new": text} for path, text in edits.items()]
    write_atomically(environment.meta_dir / _UNDO, json.dumps({"format": RECORD_FORMAT, "files": undo}))
    try:
        environment.prefix.rename(previous)
    except OSError as error:
        (environment.meta_dir / _UNDO).unlink()
        raise TfenvError(
            f"Cannot set the old environment aside: {error.strerror}: {environment.prefix}",
            hint="Close every program that uses it. Failing that, `tfenv remove` it, and create it again.",
        ) from error
    try:
        yield
        for path, text in edits.items():
            write_atomically(path, text)
        previous.rename(environment.beside("discarded"))
    finally:
        _roll_back(environment)


def write_together(edits: Mapping[Path, str]) -> None:
    """Write every file, or put back those already written."""
    undo = [(path, _stored_text(path), text) for path, text in edits.items()]
    try:
        for path, text in edits.items():
            write_atomically(path, text)
    except BaseException:
        for path, old, new in undo:
            _put_back(path, old, new)
        raise


def delete(environment: Environment) -> None:
    _delete_folder(environment.prefix, keep_folder=not environment.record.made_folder)
    forget(environment.prefix)


def _roll_back(environment: Environment) -> None:
    delete_tree(environment.beside("discarded"))
    previous = Environment(environment.beside("previous"))
    if not previous.record_file.is_file():
        return
    undo_file = previous.meta_dir / _UNDO
    if undo_file.is_file():
        for edit in json.loads(undo_file.read_bytes())["files"]:
            _put_back(Path(edit["path"]), edit["old"], edit["new"])
        undo_file.unlink()
    if environment.prefix.exists():
        if not environment.record_file.is_file() and _contents(environment):
            raise TfenvError(
                f"Cannot put an environment back at {environment.prefix}: other files are there now",
                context=f"A replacement was interrupted, and the old environment is in {previous.prefix}.",
                hint="Move those files elsewhere, then run the same command again.",
            )
        _delete_folder(environment.prefix, keep_folder=False)
    previous.prefix.rename(environment.prefix)


def _delete_folder(prefix: Path, *, keep_folder: bool) -> None:
    """The marker goes first and the record last, so what a kill leaves is known as ours and unfinished."""
    if not prefix.exists():
        return
    environment = Environment(prefix)
    environment.marker.unlink(missing_ok=True)
    for folder, kept in ((prefix, environment.meta_dir), (environment.meta_dir, environment.record_file)):
        for entry in list(folder.iterdir()) if folder.is_dir() and not folder.is_symlink() else ():
            if entry != kept:
                delete_tree(entry)
    delete_tree(environment.meta_dir)
    if not keep_folder:
        prefix.rmdir()


def _contents(environment: Environment) -> list[str]:
    names = sorted(entry.name for entry in environment.prefix.iterdir())
    meta = environment.meta_dir
    only_drafts = meta.is_dir() and all(entry.suffix == ".tmp" for entry in meta.iterdir())
    return [name for name in names if name != META_DIR or not only_drafts]


def _free_child(folder: Path) -> Path:
    names = ("env", *(f"env{number}" for number in range(2, 1000)))
    return next(folder / name for name in names if not os.path.lexists(folder / name))


def _lock_path(environment: Environment) -> Path:
    """Beside the folder, where every account that may change it looks; else in tfenv's own folder."""
    environment.prefix.parent.mkdir(parents=True, exist_ok=True)
    if os.access(environment.prefix.parent, os.W_OK):
        return environment.beside("lock")
    return home_dir() / "locks" / path_key(environment.prefix)


def _stored_text(path: Path) -> str | None:
    """The file's exact bytes, whatever their encoding, in a form that JSON can hold."""
    return path.read_bytes().decode("latin-1") if path.exists() else None


def _put_back(path: Path, old: str | None, new: str) -> None:
    if not path.exists() or path.read_bytes() != new.encode():
        return  # never written, or edited by the user since
    if old is None:
        path.unlink()
    else:
        write_atomically(path, old.encode("latin-1"))
