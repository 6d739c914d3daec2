"""This module chooses the folder and the name of a new environment."""

from pathlib import Path

from tfenv import store
from tfenv.project.model import Project
from tfenv.store import Environment, check_vacant
from tfenv.target import Target

_HASH_LENGTH_IN_NAMES = 6


def choose_given_prefix(name: str | None, prefix: Path | None) -> Path | None:
    """Return the folder that `--prefix` or `--name` gives, or None if the user gave neither.

    It must be new, empty, or an environment that tfenv made.
    """
    if name is not None:
        store.validate_name(name)
    if prefix is not None:
        folder = store.real_path(prefix)
    elif name is not None:
        folder = store.named_prefix(name)
    else:
        return None
    _check_is_usable(folder)
    return folder


def choose_default_prefix(target: Target, project: Project | None) -> Path:
    """Return the folder of the project's environment, or else one with a name such as `tf2.8-gpu`."""
    if project is None:
        name = f"tf{target.tensorflow.major}.{target.tensorflow.minor}-{target.device}"
    else:
        existing = store.find_project_environment(project.directory)
        if existing:
            return existing.prefix
        name = _choose_name_for_project(project)
    folder = store.named_prefix(name)
    _check_is_usable(folder)
    return folder


def name_after_folder(prefix: Path) -> str:
    """Return a name for the environment in this folder. A hidden one such as `.venv` takes its parent's."""
    folder = prefix.parent if prefix.name.startswith(".") else prefix
    return store.nearest_valid_name(folder.name)


def _choose_name_for_project(project: Project) -> str:
    """Return the project's name, with a hash of its path if another environment has that name already."""
    name = store.nearest_valid_name(project.name)
    directory = store.real_path(project.directory)
    namesake = store.environment_at(store.named_prefix(name))
    if namesake and namesake.record.project != str(directory):
        return f"{name}-{store.path_key(directory)[:_HASH_LENGTH_IN_NAMES]}"
    return name


def _check_is_usable(folder: Path) -> None:
    existing = store.recover_and_find(folder)
    if existing is None:
        check_vacant(Environment(folder))
