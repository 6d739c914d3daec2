"""This module claims a folder for a new environment, and deletes one. tfenv deletes only what it made."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from tfenv.errors import BadRequest, TfenvError
from tfenv.progress import Progress
from tfenv.store.discarding import discard, has_leftovers, mention_leftovers
from tfenv.store.environment import Environment
from tfenv.store.paths import last_check_file
from tfenv.store.record import EnvironmentRecord
from tfenv.store.registry import register_prefix, unregister_prefix
from tfenv.util.files import DRAFT_SUFFIX, delete_tree, write_atomically
from tfenv.util.paths import find_nearest_folder, home_dir

_MAX_NAMES_SHOWN = 5


def check_vacant(environment: Environment) -> None:
    """Raise an error unless the environment's folder is new or empty, and this account can write there."""
    prefix = environment.prefix
    nearest = find_nearest_folder(prefix)
    for path in (prefix, *prefix.parents):
        if path.parent == nearest and path != nearest and os.path.lexists(path):
            raise BadRequest(f"{path} is a file, not a folder", hint="Give `--prefix` a new or empty folder.")
    if nearest == prefix:
        names = list_contents(environment)
        if names:
            raise BadRequest(
                f"{prefix} holds files that tfenv did not make",
                context=f"It holds {_summarize_names(names)}. Nothing was changed.",
                hint=f"Choose a new or empty folder, such as `--prefix {_suggest_subfolder(prefix)}`.",
            )
    if not os.access(nearest, os.W_OK):
        raise TfenvError(
            f"You cannot write to {nearest}",
            hint="Choose a folder that you can write to, with `--prefix` or TFENV_HOME.",
        )


@contextmanager
def claim_folder(
    environment: Environment, record: EnvironmentRecord, progress: Progress | None = None
) -> Iterator[None]:
    """Mark a vacant folder as tfenv's while the block fills it. The caller needs `exclusive_access`.

    If the block ends well, the environment is marked as ready. Otherwise it is deleted, here or by the
    roll-back of the replacement that it is a part of.
    """
    check_vacant(environment)
    try:
        _register_or_warn(environment, progress or Progress())
        write_atomically(environment.record_file, replace(record, built_in=str(environment.prefix)).render())
        yield
        write_atomically(environment.ready_file, "")
    except BaseException:
        if not environment.previous_dir.exists():  # the old environment must not wait for a slow deletion
            with suppress(OSError), (progress or Progress()).step("Deleting the unfinished environment"):
                _delete_folder(environment, keep_empty_folder=not record.made_folder)
                _forget(environment)
        raise


def delete_environment(environment: Environment, progress: Progress | None = None) -> None:
    """Delete an environment, and take it off tfenv's list. The caller needs `exclusive_access`."""
    _delete_folder(environment, keep_empty_folder=not environment.record.made_folder)
    _forget(environment)
    mention_leftovers(environment, progress or Progress())


def list_contents(environment: Environment) -> list[str]:
    """Return the names in the folder, apart from what a claim leaves if it is killed as it begins."""
    names = sorted(path.name for path in environment.prefix.iterdir())
    meta_dir = environment.meta_dir
    holds_only_drafts = meta_dir.is_dir() and all(path.suffix == DRAFT_SUFFIX for path in meta_dir.iterdir())
    if holds_only_drafts:
        return [name for name in names if name != meta_dir.name]
    return names


def _delete_folder(environment: Environment, *, keep_empty_folder: bool) -> None:
    """Delete an environment's files.

    The ready file goes first and the record last, so that what a kill leaves is known to be
    unfinished, and known to be tfenv's.
    """
    if not environment.prefix.exists():
        return
    environment.ready_file.unlink(missing_ok=True)
    _delete_all_but(environment.meta_dir, environment)
    _delete_all_but(environment.record_file, environment)
    delete_tree(environment.meta_dir)
    if not keep_empty_folder:
        environment.prefix.rmdir()


def _delete_all_but(kept: Path, environment: Environment) -> None:
    """Delete everything that lies beside this path. Discard what cannot be deleted now."""
    folder = kept.parent
    if folder.is_symlink() or not folder.is_dir():
        return
    for path in list(folder.iterdir()):
        if path == kept:
            continue
        try:
            delete_tree(path)
        except OSError:
            discard(path, environment)


def _register_or_warn(environment: Environment, progress: Progress) -> None:
    """Put the environment on tfenv's list. It works without that, as it must where the home is read-only."""
    try:
        register_prefix(environment.prefix)
    except OSError as error:
        progress.warn(
            f"tfenv cannot write to {home_dir()} ({error.strerror}), so it may not find this environment by "
            f"its name or its project. Give commands its folder, {environment.prefix}. To avoid this, set "
            "TFENV_HOME to a folder that you can write to."
        )


def _forget(environment: Environment) -> None:
    """Delete what tfenv's home holds about an environment that is gone."""
    with suppress(OSError):  # the home may be read-only, and a list passes over a folder that is gone
        if not has_leftovers(environment):  # later commands find the leftovers through the list
            unregister_prefix(environment.prefix)
        last_check_file(environment.prefix).unlink(missing_ok=True)


def _summarize_names(names: list[str]) -> str:
    summary = ", ".join(names[:_MAX_NAMES_SHOWN])
    if len(names) > _MAX_NAMES_SHOWN:
        summary += f" and {len(names) - _MAX_NAMES_SHOWN} more"
    return summary


def _suggest_subfolder(folder: Path) -> Path:
    """Return the first of `env`, `env2`, `env3` and so on that the folder does not hold."""
    subfolder = folder / "env"
    number = 1
    while os.path.lexists(subfolder):
        number += 1
        subfolder = folder / f"env{number}"
    return subfolder
