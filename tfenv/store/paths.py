"""This module says where environments lie, and gives each path a single spelling."""

import os
from pathlib import Path
from typing import Literal

from tfenv.store.names import validate_name
from tfenv.util.paths import home_dir


def named_environments_dir(home: Path | None = None) -> Path:
    """Return the folder that holds the environments that were made without `--prefix`."""
    return real_path((home or home_dir()) / "envs")


def named_prefix(name: str) -> Path:
    """Return the folder for an environment of this name. Raise BadRequest if the name is not valid."""
    return named_environments_dir() / validate_name(name)


def real_path(path: Path) -> Path:
    """Return the one spelling of a path, with `~` and links resolved, so that two runs take the same lock."""
    expanded = os.path.expanduser(path)  # noqa: PTH111 - Path.expanduser raises on ~nobody
    return Path(os.path.realpath(expanded))


def path_key(path: Path) -> str:
    """Return a short digest of a path, for use in a file's name."""
    import hashlib  # it loads OpenSSL, which most commands do not need

    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def last_check_file(prefix: Path) -> Path:
    """Return the file that says when an environment last agreed with its project. It is only a short cut."""
    return home_dir() / "checks-v1" / path_key(prefix)


def hidden_sibling(path: Path, role: Literal["previous", "discarded", "lock"]) -> Path:
    """Return a place such as `.thesis.tfenv-previous`, which one rename can move a whole folder to."""
    return path.with_name(f".{path.name}.tfenv-{role}")
