"""This module decides what `create` does with the environment that is in the folder already."""

from dataclasses import replace

from tfenv import store
from tfenv.editors.requirements import select_editor_requirements
from tfenv.errors import BadRequest
from tfenv.progress import Progress
from tfenv.store import Environment
from tfenv.util.process import quote_command
from tfenv.workflows.steps.added_packages import AddedPackages
from tfenv.workflows.steps.building import keep_environment
from tfenv.workflows.steps.create_source import CpuFormSource, CreateSource
from tfenv.workflows.steps.resolved_lock import ResolvedLock
from tfenv.workflows.steps.user_additions import ask_before_deleting, ask_before_dropping, find_user_additions
from tfenv.workflows.user_interface import UserInterface


def is_already_right(old: Environment, source: CreateSource) -> bool:
    """Tell whether the existing environment is already what was asked for."""
    if not old.is_ready or not source.is_satisfied_by(old):
        return False
    if source.project and store.was_carried_along(old, source.project.directory):
        return False
    return not AddedPackages.from_record(old.record).have_folders_changed()


def check_may_replace(old: Environment, source: CreateSource) -> None:
    """Refuse to replace a finished environment, unless it only has to catch up with its own folders."""
    if not old.is_ready or _belongs_to_project(old, source):
        return  # a project's environment is rebuilt whenever its lock changes
    if source.is_satisfied_by(old):
        return  # only an editable package has changed
    target = old.target
    add_command = quote_command(["tfenv", "add", "--name", old.name])
    raise BadRequest(
        f"{old.name} exists, and is not what you asked for",
        context=f"It has TensorFlow {target.tensorflow} for the {target.device.upper()}, "
        f"on Python {target.python}.",
        hint="Replace it with `--force`, choose another `--name` or `--prefix`, or add packages with "
        f"`{add_command} PACKAGE`.",
    )


def keep_with_project(old: Environment, source: CreateSource, progress: Progress) -> Environment:
    """Note in an environment that is kept where its project is now, and return the environment."""
    if source.project is None:
        return old
    if isinstance(source, CpuFormSource) and old.record.project is None:
        with store.exclusive_access(old, progress):
            own_lock = ResolvedLock.from_environment(old)
            old = keep_environment(old, replace(own_lock, base_digest=source.digest, is_cpu_form=True))
    elif not _belongs_to_project(old, source):
        return old
    return store.attach_to_project(old, source.project.directory, progress)


def select_packages_to_keep(old: Environment, source: CreateSource) -> AddedPackages:
    """Return those packages that were added to the old environment, and that the new one needs too."""
    added = AddedPackages.from_record(old.record)
    if source.project:
        return added  # what one member of a team added must survive a change of the project's lock
    # The user's own code and programs must stay installed, and Jupyter or Spyder must go on working.
    return replace(added, packages=select_editor_requirements(added.packages))


def ask_about_losses(
    old: Environment, source: CreateSource, resolved: ResolvedLock, ui: UserInterface
) -> None:
    """Ask before the new environment takes away anything that the user put into the old one."""
    if source.offline:
        ask_before_dropping(old, select_packages_to_keep(old, source), resolved, ui)
    ask_before_deleting(old, find_user_additions(old, resolved, ui), ui)


def _belongs_to_project(old: Environment, source: CreateSource) -> bool:
    """Tell whether the environment is the one that this source's project has for this device.

    One that was made for an earlier folder at the same path counts. `create` reaches such an environment
    only if the user names it.
    """
    if source.project is None or old.record.is_cpu_form != isinstance(source, CpuFormSource):
        return False
    directory = store.real_path(source.project.directory)
    return (
        old.record.project == str(directory)
        or old in store.list_project_environments(directory)
        or store.was_carried_along(old, directory)
    )
