"""From what the user typed to an interpreter, whichever tool made its environment."""

import difflib
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tfenv import store
from tfenv.diagnose.installed import CannotStart, inspect
from tfenv.errors import BadRequest
from tfenv.platforms import interpreter_in
from tfenv.progress import Progress
from tfenv.util.files import read_text, read_yaml

_CONDA_ROOTS = ("miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".local/share/mamba")
_SECONDS_TO_START = 60
_INNER_FOLDERS = (".venv", "venv", "env", ".conda", ".pixi/envs/default")


def find_interpreter(text: str, progress: Progress | None = None) -> Path:
    """The interpreter for a name, a folder or a path. Its link is kept: that is what makes a venv a venv."""
    if not text.strip() or "\0" in text:
        raise BadRequest(
            "The environment's name is empty or malformed", hint="Give a name, a folder or a Python."
        )
    if environment := store.find_environment(text, progress):
        return environment.python
    path = Path(os.path.abspath(os.path.expanduser(text)))  # noqa: PTH100, PTH111 - neither follows links or raises
    is_name = not any(separator in text for separator in ("/", os.sep)) and text not in (".", "..")
    if python := _interpreter_under(path):
        return python
    named = named_environments() if is_name else {}
    if text in named:
        return named[text]
    if _is_file(path):
        return _checked_program(path)
    if is_name and _is_python_name(text) and (program := shutil.which(text)):
        return Path(program).absolute()
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        raise BadRequest(
            f"{path} holds no Python",
            context=f"There is no {interpreter_in(path)}.",
            hint="Give the environment's own folder, or the path that `import sys; sys.executable` shows.",
        )
    known = [environment.name for environment in store.environments()] + list(named)
    nearest = difflib.get_close_matches(text, known, n=1)
    raise BadRequest(
        f"There is no environment named {text!r}" if is_name else f"There is no file or folder {path}",
        hint=f"Did you mean `{nearest[0]}`?"
        if nearest
        else "Give the name or folder of a tfenv, conda or virtual environment, or the path of a Python.",
    )


def active_interpreter() -> Path | None:
    """A virtual environment wins, since one can be activated on top of conda's base."""
    prefixes = (os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    return next((python for prefix in prefixes if prefix and (python := _python_of(Path(prefix)))), None)


def has_tensorflow(python: Path) -> bool:
    try:
        return bool(inspect(python, timeout=_SECONDS_TO_START).tensorflows)
    except CannotStart:
        return False


def owning_environment(python: Path) -> store.Environment | None:
    """The environment that tfenv made round this interpreter, if any."""
    for prefix in (python.parent, python.parent.parent):
        environment = store.environment_at(prefix)
        if environment and store.real_path(python.parent) == environment.python.parent:
            return environment
    return None


def named_environments() -> dict[str, Path]:
    """The interpreters that conda, mamba, virtualenvwrapper, pipenv and pyenv know by name."""
    found: dict[str, Path] = {}
    for name, prefix in _named_prefixes():
        if name not in found and (python := _python_of(prefix)):
            found[name] = python
    return found


def _named_prefixes() -> Iterator[tuple[str, Path]]:
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 - Path.home raises for an account with no home
    roots = _conda_roots(home)
    folders = [
        *_variable_paths("CONDA_ENVS_PATH", "CONDA_ENVS_DIRS"),
        *_condarc_folders(home),
        *(root / "envs" for root in roots),
        home / ".conda" / "envs",
        *_variable_paths("WORKON_HOME"),
        home / ".virtualenvs",
        home / "Envs",
        home / ".local" / "share" / "virtualenvs",
        *(root / "versions" for root in _variable_paths("PYENV_ROOT") or [home / ".pyenv"]),
    ]
    yield from (("base", root) for root in roots)
    for folder in folders:
        with suppress(OSError):
            yield from ((prefix.name, prefix) for prefix in sorted(folder.iterdir()))
    with suppress(BadRequest):
        listed = [Path(line.strip()) for line in read_text(home / ".conda" / "environments.txt").splitlines()]
        yield from ((prefix.name, prefix) for prefix in listed if prefix.is_absolute())


def _conda_roots(home: Path) -> list[Path]:
    programs = [program.parent.parent for program in _variable_paths("CONDA_EXE")]
    return [*programs, *_variable_paths("MAMBA_ROOT_PREFIX"), *(home / name for name in _CONDA_ROOTS)]


def _condarc_folders(home: Path) -> list[Path]:
    with suppress(BadRequest):
        settings = read_yaml(home / ".condarc", hint="")
        listed = settings.get("envs_dirs") if isinstance(settings, dict) else None
        if isinstance(listed, list):
            return [store.real_path(Path(os.path.expandvars(str(folder)))) for folder in listed]
    return []


def _variable_paths(*names: str) -> list[Path]:
    return [Path(part) for name in names for part in os.environ.get(name, "").split(os.pathsep) if part]


def _interpreter_under(folder: Path) -> Path | None:
    """Of an environment, or of the one inside a project's folder."""
    prefixes = (folder, *(folder / name for name in _INNER_FOLDERS))
    return next(filter(None, map(_python_of, prefixes)), None)


def _python_of(prefix: Path) -> Path | None:
    """A dead link counts: the diagnosis of a venv whose base Python is gone says so."""
    with suppress(OSError):
        python = interpreter_in(prefix)
        return next((path for path in (python, python.with_name("python3")) if os.path.lexists(path)), None)
    return None


def _is_file(path: Path) -> bool:
    return os.path.lexists(path) and not os.path.isdir(path)  # noqa: PTH112


def _is_python_name(name: str) -> bool:
    return "python" in name.lower() and not name.lower().endswith((".py", ".txt", ".log"))


def _checked_program(path: Path) -> Path:
    """A mistyped `tfenv verify train.sh` must not start the user's job."""
    if _is_python_name(path.name) or _is_python_name(store.real_path(path).name):
        return path
    raise BadRequest(
        f"{path} is not a Python interpreter",
        hint="Give an environment's name or folder, or its `python`. To read a log, use `tfenv explain`.",
    )
