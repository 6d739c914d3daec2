"""This module chooses whether a command changes a project or one environment."""

from contextlib import AbstractContextManager

from tfenv.progress import Progress
from tfenv.project.model import Project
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
    return open_environment(choose_environment(environment_name, progress), progress)
