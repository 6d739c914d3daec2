"""This module chooses whether a command changes a project or one environment."""

from contextlib import AbstractContextManager
from pathlib import Path

from tfenv import store
from tfenv.errors import BadRequest
from tfenv.progress import Progress
from tfenv.project.model import PYPROJECT_FILE, Project
from tfenv.store import Environment
from tfenv.util.process import quote_command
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
        _check_unnamed_environment(environment, progress)
    return open_environment(environment, progress)


def _check_unnamed_environment(environment: Environment, progress: Progress) -> None:
    """Warn if the newest environment is a project's. Refuse it if the user is in another Python project."""
    owner_dir = store.find_linked_folder(environment.record)
    if owner_dir is None:
        return
    if Path(PYPROJECT_FILE).is_file():
        name_option = quote_command(["--name", store.get_name_or_prefix(environment)])
        raise BadRequest(
            "This folder is not a tfenv project yet",
            context=f"The newest environment, {environment.name}, belongs to the project in {owner_dir}.",
            hint=f"Run `tfenv init --pyproject` first. Or add `{name_option}` to change that environment.",
        )
    progress.warn(
        f"This folder is not a project, so tfenv changes only the environment {environment.name}. "
        f"To change its project too, run the command in {owner_dir}."
    )
