"""This module works out how to start the user's command in an environment, whichever tool made that."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfenv.diagnose.locate import owning_environment, possible_prefixes
from tfenv.diagnose.verify.activation import apply_activation
from tfenv.errors import CommandNotFound
from tfenv.platforms import is_virtual_environment
from tfenv.store.activation import make_activated_variables, with_interpreter
from tfenv.store.runnable import check_python_runs
from tfenv.util.program_search import find_program

_NAMES_OF_PYTHON = ("python", "python3")
_QUOTES_HINT = "Leave out the quotes round the whole command, as in `tfenv verify -- python train.py`."


@dataclass(frozen=True)
class PreparedCommand:
    """The user's command, ready to start."""

    words: tuple[str, ...]  # as the user typed them
    argv: tuple[str, ...]
    variables: Mapping[str, str]
    launcher: tuple[str, ...]


def prepare_command(
    words: Sequence[str], python: Path, *, launcher: Sequence[str] = (), cpu_requested: bool = False
) -> PreparedCommand:
    """Return the command as `tfenv run` would start it. Raise CommandNotFound if it has no program."""
    variables = _activate(python)
    if cpu_requested:
        variables["CUDA_VISIBLE_DEVICES"] = "-1"
    # The output goes to a pipe. Python would hold it back there, and lose it in a crash.
    variables.setdefault("PYTHONUNBUFFERED", "1")
    if os.name == "nt":
        variables.setdefault("PYTHONIOENCODING", "utf-8")  # a pipe's code page lacks Keras's progress bar

    if not launcher:  # a node may have files and programs that this machine lacks
        _check_script_exists(words[0])
        environment = owning_environment(python)
        if environment:
            check_python_runs(environment)
    program, *arguments = with_interpreter(words, python)
    if program in _NAMES_OF_PYTHON:
        program = str(python)  # the folder of /usr/bin/python3.9 may hold another Python under these names
    elif not launcher:
        program = _require_program(program, variables)
    return PreparedCommand(tuple(words), (program, *arguments), variables, tuple(launcher))


def _activate(python: Path) -> dict[str, str]:
    """Return this process's variables as they would be if the interpreter's environment were active."""
    environment = owning_environment(python)
    if environment:
        return make_activated_variables(environment.prefix, os.environ)
    for prefix in possible_prefixes(python):
        if is_virtual_environment(prefix) or (prefix / "conda-meta").is_dir():
            return apply_activation(prefix, os.environ)
    search_path = os.pathsep.join([str(python.parent), os.environ.get("PATH") or os.defpath])
    return {**os.environ, "PATH": search_path}


def _check_script_exists(word: str) -> None:
    if word.endswith(".py") and not os.path.lexists(word):
        hint = _QUOTES_HINT if " " in word else "Check the spelling, and the folder that you are in."
        raise CommandNotFound(f"There is no file {word!r}", hint=hint)


def _require_program(name: str, variables: Mapping[str, str]) -> str:
    program = find_program(name, variables.get("PATH"))
    if program:
        return program
    if os.path.isfile(name):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        hint = "Put the program that runs this file before it, such as `python` or `bash`."
    elif " " in name:
        hint = _QUOTES_HINT
    else:
        hint = "Check the spelling. To install a command, run `tfenv add PACKAGE`."
    raise CommandNotFound(f"There is no command {name!r} in the environment or on PATH", hint=hint)
