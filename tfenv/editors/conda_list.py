"""This module edits `~/.conda/environments.txt`, conda's list of environments.

VS Code, PyCharm and Spyder read it too. It is handled as bytes, so that other lines are kept exactly as
they are, whatever their encoding.
"""

import os
from pathlib import Path

from tfenv.util.files import write_atomically


def read_prefixes() -> list[Path]:
    """Return the folder of each listed environment, whether or not it still exists."""
    prefixes = []
    for raw_line in _read_lines():
        line = raw_line.decode(errors="replace").strip()
        if line and not line.startswith("#") and "\0" not in line:
            prefixes.append(Path(line))
    return prefixes


def add_prefix(prefix: Path) -> None:
    """List an environment, unless it is listed already or the user has told conda to list none."""
    history = prefix / "conda-meta" / "history"  # conda recognises an environment by this file
    if not history.exists():
        write_atomically(history, "")
    if os.environ.get("CONDA_REGISTER_ENVS", "").lower() in ("false", "0", "no", "off"):
        return
    lines = _read_lines()
    if any(_is_line_for(line, prefix) for line in lines):
        return

    addition = f"{prefix}{os.linesep}"
    if lines and not lines[-1].endswith(b"\n"):
        addition = os.linesep + addition
    path = _list_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:  # append, as conda does, so that parallel runs lose no line
        file.write(os.fsencode(addition))


def remove_prefix(prefix: Path) -> None:
    """Take an environment off the list, if it is there."""
    lines = _read_lines()
    kept_lines = [line for line in lines if not _is_line_for(line, prefix)]
    if kept_lines != lines:
        write_atomically(_list_path().resolve(), b"".join(kept_lines))  # resolved, to keep a symbolic link


def _list_path() -> Path:
    return Path.home() / ".conda" / "environments.txt"


def _read_lines() -> list[bytes]:
    try:
        return _list_path().read_bytes().splitlines(keepends=True)
    except FileNotFoundError:
        return []


def _is_line_for(line: bytes, prefix: Path) -> bool:
    return line.strip() == os.fsencode(prefix)
