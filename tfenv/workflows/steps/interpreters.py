"""This module finds the Python that `verify` or `repair` works on, whichever tool made its environment."""

from pathlib import Path

from tfenv.diagnose.locate import active_interpreter, find_interpreter, has_tensorflow, owning_environment
from tfenv.errors import BadRequest
from tfenv.progress import Progress
from tfenv.project.model import Project
from tfenv.workflows.steps.environments import (
    choose_environment,
    find_current_project_dir,
    find_project_environment,
    list_ready_environments,
)


def choose_interpreter(
    name: str | None, project: Project | None, progress: Progress, *, must_be_ready: bool = True
) -> Path:
    """Return the Python for this name, folder or path, or the default one if there is no name."""
    python = _find_default(project, progress) if name is None else find_interpreter(name, wait_with=progress)
    environment = owning_environment(python)
    if environment and must_be_ready:
        # This look-up undoes an interrupted rebuild, or waits for one that another run has under way.
        choose_environment(str(environment.prefix), progress)
    return python


def _find_default(project: Project | None, progress: Progress) -> Path:
    """Prefer the active environment if it has TensorFlow, then the project's, then the newest."""
    active = active_interpreter()
    if active and (owning_environment(active) or has_tensorflow(active)):
        progress.note(f"Using the active environment: {active}")
        return active

    directory = project.directory if project else find_current_project_dir()
    if directory is not None:
        environment = find_project_environment(directory, progress)
        progress.note(f"Using {environment.name}, the environment of the project in {directory}.")
        return environment.python

    ready = list_ready_environments()
    if ready:
        newest = ready[-1]
        progress.note(f"Using {newest.name}, the newest environment that tfenv made.")
        return newest.python

    about_active = (
        f"The active environment ({active}) has no TensorFlow" if active else "No environment is active"
    )
    raise BadRequest(
        "There is no environment to look at",
        context=f"{about_active}, and tfenv has made none.",
        hint="Give an environment's name, folder or Python, or make one with `tfenv create`.",
    )
