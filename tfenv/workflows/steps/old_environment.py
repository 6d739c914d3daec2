"""This module decides what `create` does with the environment that is in the folder already."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tfenv import store
from tfenv.editors.requirements import select_editor_requirements
from tfenv.errors import BadRequest
from tfenv.lock.storage import read_lock
from tfenv.progress import Progress
from tfenv.project.model import Project
from tfenv.request import Request
from tfenv.store import Environment
from tfenv.util.process import quote_command
from tfenv.util.spellings import standard_request
from tfenv.workflows.steps.added_packages import AddedPackages
from tfenv.workflows.steps.building import keep_environment, rebuild_environment
from tfenv.workflows.steps.create_source import CpuFormSource, CreateSource
from tfenv.workflows.steps.destination import make_default_name
from tfenv.workflows.steps.environments import changing, list_ready_environments
from tfenv.workflows.steps.requests import RequestOptions
from tfenv.workflows.steps.resolved_lock import ResolvedLock, solve_changed_request
from tfenv.workflows.steps.user_additions import Consent, ask_before_dropping, ask_before_rebuilding
from tfenv.workflows.user_interface import UserInterface


def read_earlier_requests(
    asked: RequestOptions, project: Project | None, given_prefix: Path | None
) -> list[Request]:
    """Return the requests of the environments that this same command may have made before.

    A name that one of them lists is not corrected, or `--with ffmpeg` would no longer match its environment.
    """
    if not asked.packages:
        return []
    typed = standard_request(asked.apply_to(project.request if project else Request()))
    requests = []
    for environment in list_ready_environments():
        if environment.prefix != (given_prefix or store.named_prefix(make_default_name(environment.target))):
            continue
        with suppress(BadRequest):  # a damaged lock is reported later, if it matters
            earlier = standard_request(read_lock(environment.lockfile).request)
            if given_prefix or (earlier.tensorflow, earlier.device) == (typed.tensorflow, typed.device):
                requests.append(earlier)
    return requests


def is_already_right(old: Environment, source: CreateSource) -> bool:
    """Tell whether the existing environment is already what was asked for."""
    if not old.is_ready or not source.is_satisfied_by(old):
        return False
    return not (source.project and store.was_carried_along(old, source.project.directory))


def check_may_replace(old: Environment, source: CreateSource) -> None:
    """Refuse to replace a finished environment, unless it only has to catch up with its project."""
    if not old.is_ready or _belongs_to_project(old, source):
        return  # a project's environment is rebuilt whenever its lock changes
    target = old.target
    context = (
        f"It has TensorFlow {target.tensorflow} for the {target.device.upper()}, on Python {target.python}."
    )
    owner_dir = store.find_linked_folder(old.record)
    if owner_dir:
        context += f" It belongs to the project in {owner_dir}."
        hint = "Choose another `--name` or `--prefix`. `--force` would replace that project's environment."
    else:
        add_command = quote_command(["tfenv", "add", "--name", old.name])
        hint = (
            "Replace it with `--force`, choose another `--name` or `--prefix`, or add packages with "
            f"`{add_command} PACKAGE`."
        )
    raise BadRequest(f"{old.name} exists, and is not what you asked for", context=context, hint=hint)


def keep_with_project(old: Environment, source: CreateSource, progress: Progress) -> Environment:
    """Note in an environment that is kept where its project is now, and return the environment."""
    if source.project is None:
        return old
    if isinstance(source, CpuFormSource) and old.record.project is None:
        if not source.can_adopt(old):
            progress.warn(
                f"{old.name} has other versions than the project's lock. To get those, add `--force`."
            )
            return old
        with store.exclusive_access(old, progress):
            own_lock = ResolvedLock.from_environment(old)
            old = keep_environment(old, replace(own_lock, base_digest=source.digest, is_cpu_form=True))
    elif not _belongs_to_project(old, source):
        return old
    return store.attach_to_project(old, source.project.directory, progress)


def follow_added_folders(old: Environment, source: CreateSource, ui: UserInterface) -> Environment:
    """Rebuild an environment if a folder that was added to it is gone, or has new requirements.

    Its other packages stay, at their versions.
    """
    if not AddedPackages.from_record(old.record).have_folders_changed():
        return old
    if source.offline:
        ui.warn(f"An editable package of {old.name} has changed. To update it, leave `--offline` out.")
        return old
    with changing(old, ui) as current:
        own_lock = ResolvedLock.from_environment(current)
        request, added = own_lock.lock.request, own_lock.added
        other_folders = [local for local in request.local_packages if local not in added.local_packages]
        folders = (*other_folders, *added.read_folders_again(ui).local_packages)
        request = replace(request, local_packages=folders)
        resolved = solve_changed_request(own_lock, request, ui, host=source.host)
        consent = ask_before_rebuilding(current, resolved, ui)
        return rebuild_environment(current, resolved, ui, before_replacing=consent.ask_again)


def rebuild_if_moved(old: Environment, source: CreateSource, ui: UserInterface) -> Environment:
    """Build an environment again from its own lock, if its files name the folder that it came from."""
    if not old.has_moved:
        return old
    with changing(old, ui) as current:
        ui.note(f"{current.prefix} was moved or copied, so tfenv builds it again in its new place.")
        own_lock = ResolvedLock.from_environment(current)
        consent = ask_before_rebuilding(current, own_lock, ui)
        return rebuild_environment(
            current, own_lock, ui, offline=source.offline, before_replacing=consent.ask_again
        )


def select_packages_to_keep(old: Environment, source: CreateSource) -> AddedPackages:
    """Return those packages that were added to the old environment, and that the new one needs too."""
    added = AddedPackages.from_record(old.record)
    if source.project:
        return added  # what one member of a team added must survive a change of the project's lock
    # The user's own code and programs must stay installed, and Jupyter or Spyder must go on working.
    return replace(added, packages=select_editor_requirements(added.packages))


def ask_about_losses(
    old: Environment,
    source: CreateSource,
    resolved: ResolvedLock,
    ui: UserInterface,
    *,
    discard_edits: bool = False,
) -> Consent:
    """Ask before the new environment takes away anything that the user put into the old one."""
    if source.offline:
        ask_before_dropping(old, select_packages_to_keep(old, source), resolved, ui)
    return ask_before_rebuilding(old, resolved, ui, discard_edits=discard_edits)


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
