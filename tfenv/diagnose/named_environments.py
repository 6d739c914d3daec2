"""This module finds the environments that conda, mamba, virtualenvwrapper, pipenv and pyenv know by name."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfenv import store
from tfenv.errors import BadRequest
from tfenv.platforms import interpreter_in
from tfenv.util.documents import read_yaml
from tfenv.util.text import read_text

# Where the installers put conda and mamba, under the home folder.
_CONDA_ROOTS = ("miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".local/share/mamba")


def find_named_interpreters() -> dict[str, Path]:
    """Return the interpreter of each environment by its name. Of two with one name, the first found wins."""
    interpreters: dict[str, Path] = {}
    for name, prefix in _list_named_prefixes():
        if name in interpreters:
            continue
        python = find_python_in(prefix)
        if python:
            interpreters[name] = python
    return interpreters


def find_python_in(prefix: Path) -> Path | None:
    """Return the interpreter of the environment at this prefix, or None if it has none.

    A dead link counts, so that `verify` can report a virtual environment whose base Python is gone.
    """
    try:
        python = interpreter_in(prefix)
    except OSError:
        return None
    for candidate in (python, python.with_name("python3")):
        if os.path.lexists(candidate):
            return candidate
    return None


def _list_named_prefixes() -> Iterator[tuple[str, Path]]:
    """Yield the name and the folder of everything that may be an environment."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 - Path.home raises for an account with no home
    conda_roots = _list_conda_roots(home)
    for root in conda_roots:
        yield "base", root
    for folder in _list_folders_of_environments(home, conda_roots):
        try:
            prefixes = sorted(folder.iterdir())
        except OSError:
            continue
        for prefix in prefixes:
            yield prefix.name, prefix
    for prefix in _read_conda_registry(home):
        yield prefix.name, prefix


def _list_conda_roots(home: Path) -> list[Path]:
    roots = [program.parent.parent for program in _paths_in_variable("CONDA_EXE")]
    roots += _paths_in_variable("MAMBA_ROOT_PREFIX")
    roots += [home / name for name in _CONDA_ROOTS]
    return roots


def _list_folders_of_environments(home: Path, conda_roots: Sequence[Path]) -> list[Path]:
    """Return the folders in which the tools keep one subfolder for each environment."""
    conda = [
        *_paths_in_variable("CONDA_ENVS_PATH"),
        *_paths_in_variable("CONDA_ENVS_DIRS"),
        *_read_condarc_folders(home),
        *(root / "envs" for root in conda_roots),
        home / ".conda" / "envs",
    ]
    virtualenvwrapper = [*_paths_in_variable("WORKON_HOME"), home / ".virtualenvs", home / "Envs"]
    pipenv = [home / ".local" / "share" / "virtualenvs"]
    pyenv_roots = _paths_in_variable("PYENV_ROOT") or [home / ".pyenv"]
    pyenv = [root / "versions" for root in pyenv_roots]
    return conda + virtualenvwrapper + pipenv + pyenv


def _read_condarc_folders(home: Path) -> list[Path]:
    """Return the `envs_dirs` of the user's `.condarc`."""
    try:
        settings = read_yaml(home / ".condarc", hint="")
        folders = settings.get("envs_dirs") if isinstance(settings, dict) else None
        if not isinstance(folders, list):
            return []
        return [store.real_path(Path(os.path.expandvars(str(folder)))) for folder in folders]
    except BadRequest:
        return []


def _read_conda_registry(home: Path) -> list[Path]:
    """Return the environments that conda has made for this user, wherever they are."""
    try:
        text = read_text(home / ".conda" / "environments.txt")
    except BadRequest:
        return []
    prefixes = [Path(line.strip()) for line in text.splitlines()]
    return [prefix for prefix in prefixes if prefix.is_absolute()]


def _paths_in_variable(name: str) -> list[Path]:
    entries = os.environ.get(name, "").split(os.pathsep)
    return [Path(entry) for entry in entries if entry]
