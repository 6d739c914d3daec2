"""`~/.conda/environments.txt`, where conda, VS Code, PyCharm and Spyder look for environments."""

import os
from pathlib import Path

from tfenv.util.files import write_atomically


def listed() -> list[Path]:
    lines = (line.decode(errors="replace").strip() for line in _lines())
    return [Path(line) for line in lines if line and not line.startswith("#") and "\0" not in line]


def add(prefix: Path) -> None:
    history = prefix / "conda-meta" / "history"  # conda takes a folder without it for no environment
    if not history.exists():
        write_atomically(history, "")
    if os.environ.get("CONDA_REGISTER_ENVS", "").lower() in ("false", "0", "no", "off"):
        return
    lines = _lines()
    if any(_names(line, prefix) for line in lines):
        return
    _file().parent.mkdir(parents=True, exist_ok=True)
    unended = lines and not lines[-1].endswith(b"\n")
    with _file().open("ab") as file:  # appended, as conda does, so that runs side by side lose no line
        file.write(os.fsencode(f"{os.linesep if unended else ''}{prefix}{os.linesep}"))


def drop(prefix: Path) -> None:
    lines = _lines()
    kept = [line for line in lines if not _names(line, prefix)]
    if kept != lines:
        write_atomically(_file().resolve(), b"".join(kept))


def _file() -> Path:
    return Path.home() / ".conda" / "environments.txt"


def _lines() -> list[bytes]:
    try:
        return _file().read_bytes().splitlines(keepends=True)
    except FileNotFoundError:
        return []


def _names(line: bytes, prefix: Path) -> bool:
    return line.strip() == os.fsencode(prefix)
