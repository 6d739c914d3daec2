"""This module finds the interpreter that a user means, whichever tool made its environment.

It uses `os.path` where `pathlib` would follow a link, or would raise on an odd name that the user typed.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from tfenv import store
from tfenv.diagnose.installation import InterpreterStartError, inspect_interpreter
from tfenv.diagnose.named_environments import find_named_interpreters, find_python_in
from tfenv.errors import BadRequest
from tfenv.platforms import interpreter_in
from tfenv.progress import Progress
from tfenv.util.words import find_nearest_name

SECONDS_TO_START = 60
# Where a project's folder usually keeps its environment.
_PROJECT_ENVIRONMENT_FOLDERS = (".venv", "venv", "env", ".conda", ".pixi/envs/default")


def find_interpreter(text: str, *, wait_with: Progress | None = None) -> Path:
    """Return the interpreter for an environment's name, a folder or the path of a Python.

    The interpreter's link is not followed: in a virtual environment it leads to the base Python.
    """
    if not text.strip() or "\0" in text:
        raise BadRequest(
            "The environment's name is empty or not valid", hint="Give a name, a folder or a Python."
        )
    environment = store.find_environment(text, wait_with=wait_with)
    if environment:
        return environment.python

    path = Path(os.path.abspath(os.path.expanduser(text)))  # noqa: PTH100, PTH111
    python = _find_python_under(path)
    if python:
        return python

    named_interpreters = find_named_interpreters() if _is_bare_name(text) else {}
    if text in named_interpreters:
        return named_interpreters[text]

    if os.path.lexists(path) and not os.path.isdir(path):  # noqa: PTH112
        _require_python_name(path)
        return path

    if _is_bare_name(text) and _is_python_name(text):
        program = shutil.which(text)
        if program:
            return Path(program).absolute()
    raise _not_found_error(text, path, other_names=named_interpreters)


def active_interpreter() -> Path | None:
    """Return the interpreter of the environment that is activated in this shell, if there is one."""
    # A virtual environment comes first, since one can be activated on top of conda's base.
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        prefix = os.environ.get(variable)
        python = find_python_in(Path(prefix)) if prefix else None
        if python:
            return python
    return None


def has_tensorflow(python: Path) -> bool:
    """Tell whether this interpreter starts, and has a TensorFlow distribution installed."""
    try:
        installation = inspect_interpreter(python, timeout=SECONDS_TO_START)
    except InterpreterStartError:
        return False
    return bool(installation.tensorflows)


def owning_environment(python: Path) -> store.Environment | None:
    """Return the environment that this interpreter belongs to, or None if tfenv did not make it."""
    for prefix in possible_prefixes(python):
        environment = store.environment_at(prefix)
        if environment and store.real_path(python.parent) == environment.python.parent:
            return environment
    return None


def possible_prefixes(python: Path) -> tuple[Path, Path]:
    """Return the two folders that may be an interpreter's environment.

    conda on Windows keeps the interpreter at the top. Otherwise it is in `bin` or `Scripts`.
    """
    return python.parent, python.parent.parent


def _find_python_under(folder: Path) -> Path | None:
    """Return the interpreter of the environment that this folder is, or that it holds as a project."""
    inner_folders = [folder / name for name in _PROJECT_ENVIRONMENT_FOLDERS]
    for prefix in (folder, *inner_folders):
        python = find_python_in(prefix)
        if python:
            return python
    return None


def _is_bare_name(text: str) -> bool:
    return "/" not in text and os.sep not in text and text not in (".", "..")


def _is_python_name(name: str) -> bool:
    return "python" in name.lower() and not name.lower().endswith((".py", ".txt", ".log"))


def _require_python_name(program: Path) -> None:
    """Refuse a file that is not named like a Python, so that `tfenv verify train.sh` starts no job."""
    if _is_python_name(program.name) or _is_python_name(store.real_path(program).name):
        return
    raise BadRequest(
        f"{program} is not a Python interpreter",
        hint="Give an environment's name or folder, or its `python`. To read a log, use `tfenv explain`.",
    )


def _not_found_error(text: str, path: Path, *, other_names: Iterable[str]) -> BadRequest:
    """Return the error for a text that leads to no interpreter. It suggests a similar name if it can."""
    if os.path.isdir(path):  # noqa: PTH112
        return BadRequest(
            f"{path} holds no Python",
            context=f"There is no {interpreter_in(path)}.",
            hint="Give the environment's folder, or the path that `import sys; print(sys.executable)` shows.",
        )
    own_names = [environment.name for environment in store.list_environments()]
    nearest = find_nearest_name(text, [*own_names, *other_names])
    if nearest:
        hint = f"Did you mean `{nearest}`?"
    else:
        hint = "Give the name or folder of a tfenv, conda or virtual environment, or the path of a Python."
    if _is_bare_name(text):
        return BadRequest(f"There is no environment named {text!r}", hint=hint)
    return BadRequest(f"There is no file or folder {path}", hint=hint)
