"""This module reads a Jupyter kernel's specification: the `kernel.json` that says how to start it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.util.text import read_text

SPEC_FILE = "kernel.json"

_REGISTER_HINT = "Make the kernel again, with `tfenv kernel NAME` or `python -m ipykernel install --user`."


@dataclass(frozen=True)
class KernelSpec:
    """A kernel that Jupyter can start, whichever tool registered it."""

    directory: Path  # the folder that holds its `kernel.json`
    display_name: str
    language: str  # in lower case
    argv: tuple[str, ...]
    env: Mapping[str, str]
    tfenv_prefix: str | None  # the environment that tfenv wrote it for; None if another tool wrote it

    @property
    def name(self) -> str:
        """The name that Jupyter knows the kernel by."""
        return self.directory.name.lower()


def list_kernel_dirs(folder: Path) -> list[Path]:
    """Return the kernels in one of Jupyter's `kernels` folders. A folder that cannot be read has none."""
    try:
        return sorted(entry for entry in folder.iterdir() if (entry / SPEC_FILE).is_file())
    except OSError:
        return []


def read_spec(directory: Path) -> KernelSpec:
    """Read the kernel in this folder. Raise `BadRequest` if Jupyter could not start it from its file."""
    path = directory / SPEC_FILE
    try:
        document = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"{path} is not valid JSON: {error}", hint=_REGISTER_HINT) from error

    argv = _lookup(document, "argv")
    env = _lookup(document, "env") or {}
    if not _can_start_process(argv, env):
        raise BadRequest(
            f"{path} is damaged: it needs `argv`, a list of words, and `env` may hold only text",
            hint=_REGISTER_HINT,
        )
    prefix = _lookup(document, "metadata", "tfenv", "prefix")
    return KernelSpec(
        directory=directory,
        display_name=str(document.get("display_name", directory.name)),
        language=str(document.get("language", "python")).lower(),
        argv=tuple(argv),
        env=env,
        tfenv_prefix=prefix if isinstance(prefix, str) else None,
    )


def _can_start_process(argv: Any, env: Any) -> bool:
    """Return whether these JSON values are a command and variables that the operating system accepts."""
    if not isinstance(argv, list) or not argv or not isinstance(env, dict):
        return False
    values = [*argv, *env.keys(), *env.values()]
    return all(isinstance(value, str) and "\0" not in value for value in values)


def _lookup(document: Any, *keys: str) -> Any:
    """Return the value under these nested keys, or None if the document has some other shape."""
    value = document
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value
