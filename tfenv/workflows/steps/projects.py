"""This module finds the project that a job runs in. A project is a folder that holds a project file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tfenv.progress import Progress
from tfenv.project.file import find_project, find_project_file, read_project
from tfenv.project.model import Project
from tfenv.store import Environment
from tfenv.util.paths import using_team_data
from tfenv.workflows.steps.environments import find_project_of


@contextmanager
def using_project(project: Project | None) -> Iterator[Project | None]:
    """Apply the project's own matrices and recipes, if it has any, until the block ends."""
    with using_team_data(project.matrix_dir if project else None):
        yield project


@contextmanager
def using_current_project(*, ignore: bool = False) -> Iterator[Project | None]:
    """Yield the project in or above the working folder, and apply its own data until the block ends.

    The result is None outside a project. With `ignore` it is None too, and no project file is read.
    """
    project = None if ignore else find_project(Path.cwd())
    with using_project(project):
        yield project


def read_project_of(environment: Environment, progress: Progress) -> Project | None:
    """Return the project that the environment was made for, if its file is still there."""
    directory = find_project_of(environment, progress)
    path = find_project_file(directory) if directory else None
    return None if path is None else read_project(path)
