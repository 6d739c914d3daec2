"""This module replaces an environment with a new build, so that a kill at any moment loses nothing.

1. The old folder is renamed to `previous_dir`. If this run dies, the next one moves it back.
2. The new environment is built at the prefix, and the project's files are edited.
3. The old folder is moved into `discarded_dir`. That one rename commits the replacement.
4. The old folder is deleted, as far as that is possible.

The prefix has no working Python during step 2. So the caller does the slow work before step 1, and
a roll-back deletes nothing until the old folder is in its place again.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tfenv.errors import TfenvError
from tfenv.progress import Progress
from tfenv.store.discarding import delete_leftovers, discard, mention_leftovers
from tfenv.store.edits import prepare_undo, undo_edits, write_together
from tfenv.store.environment import Environment
from tfenv.store.folders import list_contents
from tfenv.store.record import RECORD_FORMAT
from tfenv.util.files import rename, write_atomically


@contextmanager
def replace_environment(
    environment: Environment, edits: Mapping[Path, str], progress: Progress | None = None
) -> Iterator[None]:
    """Move an environment aside while the block builds its successor. The caller needs `exclusive_access`.

    If the block ends well, the files in `edits` get their new text and the old environment is deleted.
    Otherwise the old environment comes back, and the files stay as they were.
    """
    progress = progress or Progress()
    try:
        _move_aside(environment, edits)
        yield
        write_together(edits)
        discard(environment.previous_dir, environment)
    except BaseException:
        with progress.step("Putting the old environment back"):
            roll_back_replacement(environment)
            delete_leftovers(environment)
        raise
    with progress.step("Cleaning up"):
        delete_leftovers(environment)
    mention_leftovers(environment, progress)


def has_unfinished_replacement(environment: Environment) -> bool:
    """Tell whether a replacement is under way, or was interrupted."""
    if not environment.prefix.name:  # the root folder has no siblings
        return False
    return os.path.lexists(environment.previous_dir)


def roll_back_replacement(environment: Environment) -> None:
    """Undo a replacement that was not committed, and discard its new folder.

    The caller needs `exclusive_access`.
    """
    previous = Environment(environment.previous_dir)
    if not previous.record_file.is_file():
        return

    undo_file = _undo_file(previous)
    if undo_file.is_file():
        undo_edits(json.loads(undo_file.read_bytes())["files"])
        undo_file.unlink()

    if environment.prefix.exists():
        is_ours = environment.record_file.is_file()
        if not is_ours and list_contents(environment):
            raise TfenvError(
                f"Cannot put an environment back at {environment.prefix}: other files are there now",
                context=f"A rebuild was interrupted. The old environment is safe in {previous.prefix}.",
                hint="Move the other files away, then run the same command again.",
            )
        discard(environment.prefix, environment)
    rename(previous.prefix, environment.prefix)


def _move_aside(environment: Environment, edits: Mapping[Path, str]) -> None:
    """Rename the environment to `previous_dir`, with a note inside of how to undo the edits."""
    undo_file = _undo_file(environment)
    write_atomically(undo_file, json.dumps({"format": RECORD_FORMAT, "files": prepare_undo(edits)}))
    try:
        rename(environment.prefix, environment.previous_dir)
    except OSError as error:
        undo_file.unlink()
        raise TfenvError(
            f"Cannot move the old environment {environment.prefix} out of the way: {error.strerror}",
            hint="Close every program that uses it. If that does not help, delete it with `tfenv remove`, "
            "and create it again.",
        ) from error


def _undo_file(environment: Environment) -> Path:
    return environment.meta_dir / "undo.json"
