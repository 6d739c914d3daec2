"""Lock files: reading either format strictly, and writing one whole or not at all."""

import re
from pathlib import Path

from tfenv.errors import BadRequest, TfenvError
from tfenv.lock import pip_format
from tfenv.lock.model import Lock, PlatformLock
from tfenv.lock.record import Damaged, Foreign, Newer
from tfenv.request import Backend
from tfenv.util.files import read_text, read_toml, read_yaml, write_atomically

_HEADER = (
    "# Written by tfenv. Do not edit: `tfenv lock` updates it, and `tfenv create --lock FILE` installs it.\n"
)
_RESTORE = "Restore the file from version control, or write it again with `tfenv lock --force`."


def lock_name(backend: Backend) -> str:
    return "conda-lock.yml" if backend == "conda" else "pylock.toml"


def backend_of(lock: Lock) -> Backend:
    return lock.platforms[0].target.backend


def render_lock(lock: Lock) -> str:
    if backend_of(lock) == "pip":
        return _HEADER + pip_format.render(lock)
    from tfenv.lock import conda_format  # yaml is slow to import

    return _HEADER + conda_format.render(lock)


def read_lock(path: Path) -> Lock:
    """The content decides the format, whatever the file is called."""
    text = read_text(path)
    if "\n<<<<<<< " in f"\n{text}":
        raise BadRequest(
            f"{path} holds an unfinished merge", hint="Keep either side's whole file, then run `tfenv lock`."
        )
    try:
        lock = _parse(path, text)
        names = [locked.target.platform for locked in lock.platforms]
        if not names or len(set(names)) != len(names):
            raise Damaged("its list of platforms is empty or repeats itself")
    except Newer as newer:
        raise BadRequest(
            f"{path} is in a newer format than this tfenv reads", context=str(newer), hint="Upgrade tfenv."
        ) from None
    except Damaged as damage:
        raise _damaged(path, str(damage)) from None
    except Foreign:
        if _HEADER.startswith(text.strip()[: len(_HEADER) - 1]):
            raise _damaged(path, "it holds no record from tfenv" if text.strip() else "it is empty") from None
        raise BadRequest(
            f"{path} is not a lock that tfenv wrote",
            hint="Install it with the tool that made it, or read requirements with `--from PATH`. "
            "`tfenv lock --force` replaces it.",
        ) from None
    return lock


def write_lock(lock: Lock, path: Path, *, overwrite: bool = False) -> None:
    """Without `overwrite`, only a lock that tfenv wrote and can read is replaced."""
    text = render_lock(lock)
    if path.exists() and not overwrite and read_lock(path) == lock:
        return
    try:
        write_atomically(path.resolve(), text)
    except OSError as error:
        raise TfenvError(
            f"Cannot write {path}: {error.strerror}",
            hint="Check the folder's permissions and free space, or choose another place with `--output`.",
        ) from error


def for_platform(lock: Lock, platform: str) -> PlatformLock:
    for locked in lock.platforms:
        if locked.target.platform == platform:
            return locked
    covered = ", ".join(locked.target.platform for locked in lock.platforms)
    raise BadRequest(
        f"The lock is for {covered}, not for {platform}",
        hint=f'Add "{platform}" to `platforms` in tfenv.toml (or pass `--platform`), and run `tfenv lock`.',
    )


def _parse(path: Path, text: str) -> Lock:
    hint = f"The file may be cut off. {_RESTORE}"
    if re.search(r"^[ \t]*lock-version[ \t]*=", text, re.MULTILINE):
        return pip_format.parse(read_toml(path, hint=hint))
    if not re.search(r"^metadata[ \t]*:", text, re.MULTILINE):
        raise Foreign
    from tfenv.lock import conda_format

    return conda_format.parse(read_yaml(path, hint=hint))


def _damaged(path: Path, reason: str) -> BadRequest:
    return BadRequest(f"{path} is cut off or damaged: {reason}", hint=_RESTORE)
