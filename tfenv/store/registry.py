"""This module lists the folders that may hold an environment.

The named environments share one folder. For each that was made with `--prefix`, tfenv's home holds
a small pointer file.
"""

import json
import re
from contextlib import suppress
from pathlib import Path

from tfenv.store.paths import named_environments_dir, path_key
from tfenv.store.record import RECORD_FORMAT
from tfenv.util.files import write_atomically
from tfenv.util.paths import home_dir, list_home_dirs

# An interrupted replacement may leave nothing of `thesis` but `.thesis.tfenv-previous`.
_MOVED_ASIDE = re.compile(r"\.(?P<name>.+)\.tfenv-(?:previous|discarded)")


def register_prefix(prefix: Path) -> None:
    """Make sure that `list_prefixes` finds this folder."""
    if prefix.parent != named_environments_dir():
        pointer = {"format": RECORD_FORMAT, "prefix": str(prefix)}
        write_atomically(_pointer_file(prefix), json.dumps(pointer))


def unregister_prefix(prefix: Path) -> None:
    """Delete the pointer to this folder, if it has one."""
    _pointer_file(prefix).unlink(missing_ok=True)


def list_prefixes() -> set[Path]:
    """Return every folder that may hold an environment. Some may be gone, or hold something else."""
    prefixes: set[Path] = set()
    for home in list_home_dirs():
        prefixes |= _list_named_prefixes(home) | _list_registered_prefixes(home)
    return prefixes


def _list_named_prefixes(home: Path) -> set[Path]:
    prefixes = set()
    with suppress(OSError):
        for folder in named_environments_dir(home).iterdir():
            moved_aside = _MOVED_ASIDE.fullmatch(folder.name)
            if moved_aside:
                prefixes.add(folder.with_name(moved_aside["name"]))
            else:
                prefixes.add(folder)
    return prefixes


def _list_registered_prefixes(home: Path) -> set[Path]:
    prefixes = set()
    with suppress(OSError):
        for pointer_file in _pointers_dir(home).glob("*.json"):
            with suppress(OSError, ValueError, KeyError, TypeError):  # a damaged one hides no other
                pointer = json.loads(pointer_file.read_bytes())
                prefixes.add(Path(pointer["prefix"]))
    return prefixes


def _pointers_dir(home: Path) -> Path:
    return home / "prefixes"


def _pointer_file(prefix: Path) -> Path:
    return _pointers_dir(home_dir()) / f"{path_key(prefix)}.json"
