"""This module turns the value of `--from` into a local path. A git address is cloned first."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tfenv.errors import BadRequest
from tfenv.network.git_addresses import GitAddress, parse_git_address
from tfenv.network.git_clones import clone, is_at_ref, is_clone_of, list_missing_parts
from tfenv.progress import Progress
from tfenv.util.files import rename
from tfenv.util.git import has_git
from tfenv.workflows.steps.requests import RequestOptions


@contextmanager
def using_old_project(
    asked: RequestOptions,
    source: str | None,
    progress: Progress,
    *,
    keep: bool = False,
    offline: bool = False,
) -> Iterator[RequestOptions]:
    """Give the block the options with `source`, which is a path or a git address, as their `from_path`.

    With `keep`, a clone goes into the working folder and stays there. Otherwise it lasts only for the block.
    """
    address = None if source is None else parse_git_address(source)
    if address is None:
        yield replace(asked, from_path=None if source is None else Path(source))
        return
    if offline:
        raise BadRequest(
            "A git address needs the network", hint="Leave `--offline` out, or give a folder to `--from`."
        )
    if not has_git():
        raise BadRequest(
            "A git address needs the program git, which is not on PATH",
            hint="Install git. Or download and unpack the project, and give its folder to `--from`.",
        )
    if keep:
        yield replace(asked, from_path=_clone_into_working_folder(address, progress))
    else:
        with _temporary_clone(address, progress) as folder:
            yield replace(asked, from_path=folder)


def _clone_into_working_folder(address: GitAddress, progress: Progress) -> Path:
    """Return the folder that `git clone` would make. One that is there already is never changed."""
    folder = Path.cwd() / address.name
    if os.path.lexists(folder):
        _check_existing_clone(folder, address, progress)
        return folder
    # The clone gets its name last, so that a stopped run leaves nothing that looks complete.
    with _temporary_clone(address, progress, parent=folder.parent) as finished:
        rename(finished, folder)
    progress.note(f"Cloned {address.url} into {folder}.")
    for part, command in list_missing_parts(folder):
        progress.warn(f"tfenv did not download the project's {part}. To get them, run `{command}` there.")
    return folder


def _check_existing_clone(folder: Path, address: GitAddress, progress: Progress) -> None:
    if not is_clone_of(folder, address):
        raise BadRequest(
            f"{folder} exists, and is not a clone of {address.url}",
            hint="Run the command in another folder. If that folder is the project, give it to `--from`.",
        )
    progress.note(f"{folder} is a clone of {address.url} already, so tfenv uses it as it is.")
    if address.ref and not is_at_ref(folder, address.ref):
        progress.warn(
            f"That clone is not at {address.ref}. To change that, run `git checkout` there, "
            "or run this command in another folder."
        )


@contextmanager
def _temporary_clone(address: GitAddress, progress: Progress, parent: Path | None = None) -> Iterator[Path]:
    with TemporaryDirectory(prefix=".tfenv-clone-", dir=parent, ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch, address.name)
        with progress.step(f"Downloading {address.url}"):
            clone(address, folder)
        yield folder
