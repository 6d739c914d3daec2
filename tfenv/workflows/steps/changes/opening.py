"""This module chooses whether a command changes a project or one environment."""

from contextlib import AbstractContextManager
from pathlib import Path

from tfenv import store
from tfenv.progress import Progress
from tfenv.project.model import PYPROJECT_FILE, Project
from tfenv.store import Environment
from tfenv.workflows.steps.changes.environment_scope import open_environment
from tfenv.workflows.steps.changes.project_scope import open_project
from tfenv.workflows.steps.changes.scope import Scope
from tfenv.workflows.steps.environments import choose_environment


def open_scope(
    project: Project | None, environment_name: str | None, progress: Progress
) -> AbstractContextManager[Scope]:
    """Open the project's scope, or else that of the named or newest environment. Other runs must wait."""
    if project:
        return open_project(project, progress)
    environment = choose_environment(environment_name, progress)
    if environment_name is None:
        _warn_if_it_has_a_project(environment, progress)
    return open_environment(environment, progress)


def _warn_if_it_has_a_project(environment: Environment, progress: Progress) -> None:
    """Warn that the newest environment belongs to a project elsewhere, which the user may not have meant."""
    owner_dir = store.find_linked_folder(environment.record)
    if owner_dir is None:
        return
    warning = (
        f"This folder is not a project, so tfenv changes only the environment {environment.name}. "
        f"To change its project too, run the command in {owner_dir}."
    )
    if Path(PYPROJECT_FILE).is_file():
        warning += " To make this folder a project, run `tfenv init --pyproject`."
    progress.warn(warning)
