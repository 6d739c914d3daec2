"""This module chooses the folder and the name of a new environment."""

import itertools
from pathlib import Path

from tfenv import store
from tfenv.progress import Progress
from tfenv.store import Environment, check_vacant
from tfenv.target import Target
from tfenv.util.process import quote_command
from tfenv.workflows.steps.create_source import CpuFormSource, CreateSource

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


def choose_default_prefix(source: CreateSource, progress: Progress) -> Path:
    """Return the folder of the project's environment, or else one with a name such as `tf2.8-gpu`."""
    name = make_default_name(source.plan.target)
    if source.project:
        is_cpu_form = isinstance(source, CpuFormSource)
        environments = store.list_project_environments(source.project.directory)
        existing = store.select_newest(environments, cpu_form=is_cpu_form)
        if existing:
            return existing.prefix
        if not is_cpu_form:
            name = store.nearest_valid_name(source.project.name)
        if not _can_adopt_namesake(name, source):
            usual_name, name = name, _find_free_name(name, source.project.directory)
            if name != usual_name:
                progress.note(f"Another environment is named {usual_name}, so this one will be {name}.")
            _mention_left_behind(source.project.directory, progress)
    folder = store.named_prefix(name)
    _check_is_usable(folder)
    return folder


def make_default_name(target: Target) -> str:
    """Return a name such as `tf2.8-gpu`."""
    return f"tf{target.tensorflow.major}.{target.tensorflow.minor}-{target.device}"


def name_after_folder(prefix: Path) -> str:
    """Return a name for the environment in this folder. A hidden one such as `.venv` takes its parent's."""
    folder = prefix.parent if prefix.name.startswith(".") else prefix
    return store.nearest_valid_name(folder.name)


def _mention_left_behind(project_dir: Path, progress: Progress) -> None:
    """Name the environments of earlier folders at this path, which would otherwise pile up unseen."""
    for environment in store.list_left_behind(project_dir):
        command = quote_command(["tfenv", "remove", store.get_name_or_prefix(environment)])
        progress.note(
            f"The environment {environment.name} was made for an earlier folder with this name. "
            f"If you have deleted that folder, you can free the space with `{command}`."
        )


def _can_adopt_namesake(name: str, source: CreateSource) -> bool:
    namesake = store.environment_at(store.named_prefix(name))
    return namesake is not None and isinstance(source, CpuFormSource) and source.can_adopt(namesake)


def _find_free_name(name: str, project_dir: Path) -> str:
    """Return the name, with a hash of the project's path if another environment has that name already."""
    hashed_name = f"{name}-{store.path_key(store.real_path(project_dir))[:_HASH_LENGTH_IN_NAMES]}"
    # Several projects can have been at one path, one after another.
    numbered_names = (f"{hashed_name}-{number}" for number in itertools.count(2))
    candidates = itertools.chain([name, hashed_name], numbered_names)
    return next(one for one in candidates if store.recover_and_find(store.named_prefix(one)) is None)


def _check_is_usable(folder: Path) -> None:
    existing = store.recover_and_find(folder)
    if existing is None:
        check_vacant(Environment(folder))
