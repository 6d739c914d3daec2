"""This module moves unwanted files out of an environment's way, and deletes them when it can.

Windows cannot delete a DLL that a running program has loaded, even through a hard link in another
environment. It can move that file. So such files wait in `discarded_dir`, and each later command tries again.
The caller needs `exclusive_access`.
"""

import os
from contextlib import suppress
from pathlib import Path

from tfenv.progress import Progress
from tfenv.store.environment import Environment
from tfenv.store.registry import unregister_prefix
from tfenv.util.files import delete_tree, rename


def discard(path: Path, environment: Environment) -> None:
    """Move a file or folder into the environment's `discarded_dir`, in one step."""
    environment.discarded_dir.mkdir(exist_ok=True)
    rename(path, environment.discarded_dir / os.urandom(4).hex())  # earlier leftovers may still be there


def has_leftovers(environment: Environment) -> bool:
    """Tell whether discarded files are waiting to be deleted."""
    if not environment.prefix.name:  # the root folder has no siblings
        return False
    return os.path.lexists(environment.discarded_dir)


def delete_leftovers(environment: Environment) -> None:
    """Delete as many of the discarded files as can be deleted now."""
    with suppress(OSError):
        delete_tree(environment.discarded_dir)
        if not os.path.lexists(environment.prefix) and not os.path.lexists(environment.previous_dir):
            unregister_prefix(environment.prefix)  # it was listed only for the sake of its leftovers


def mention_leftovers(environment: Environment, progress: Progress) -> None:
    """Tell the user if some of the discarded files could not be deleted."""
    if has_leftovers(environment):
        progress.note(
            "Some old files cannot be deleted now, perhaps because a program is using them. "
            f"They are in {environment.discarded_dir}, and tfenv will try again later."
        )
