"""This module does the job of `tfenv remove`."""

from dataclasses import dataclass, replace
from pathlib import Path

from tfenv import store
from tfenv.editors.registration import unregister_environment
from tfenv.errors import BadRequest
from tfenv.install.in_use import check_not_in_use
from tfenv.install.installed_packages import all_distributions_in, conda_packages, find_site_packages
from tfenv.project.file import find_project
from tfenv.store import Environment, delete_environment, exclusive_access
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import parse_requirement_name
from tfenv.workflows.clean import measure_unused_bytes
from tfenv.workflows.steps.environments import (
    choose_environment,
    find_current_project_dir,
    list_ready_environments,
)
from tfenv.workflows.steps.listed_packages import list_requested
from tfenv.workflows.steps.user_additions import ask_before_deleting, find_user_additions
from tfenv.workflows.user_interface import UserInterface


@dataclass(frozen=True)
class RemoveResult:
    """This is what `remove` deleted."""

    name: str
    prefix: Path
    unused_cache_bytes: int = 0  # what `cache clean --unused` would now free


def remove_environment(name: str, ui: UserInterface) -> RemoveResult:
    """Delete an environment that tfenv made, and its Jupyter kernel. Ask first if the user added to it."""
    if store.find_environment(name, wait_with=ui) is None:
        _refuse_package_name(name)
    chosen = choose_environment(name, ui, must_be_ready=False)
    result = RemoveResult(chosen.name, chosen.prefix)
    with exclusive_access(chosen, ui):
        environment = store.environment_at(chosen.prefix)
        if environment is None:
            return result  # another run removed it while this one waited
        ask_before_deleting(environment, find_user_additions(environment, progress=ui), ui)
        check_not_in_use(environment.prefix)
        with ui.step(f"Deleting {environment.name}"):
            unregister_environment(environment)
            delete_environment(environment, ui)
    return replace(result, unused_cache_bytes=measure_unused_bytes(ui))


def _refuse_package_name(name: str) -> None:
    """Point to `tfenv uninstall` if the name is a package, as it is in `uv remove` and `pixi remove`."""
    package_name = parse_requirement_name(name)
    command = ["tfenv", "uninstall", name]
    if package_name not in _list_project_packages():
        owners = [one for one in list_ready_environments() if package_name in _list_installed_packages(one)]
        if not owners:
            return
        if find_current_project_dir() is None:
            command += ["--name", str(store.get_name_or_prefix(owners[-1]))]
    raise BadRequest(
        f"There is no environment named {name!r}",
        context=f"{name} is a package, and `tfenv remove` deletes whole environments.",
        hint=f"To remove the package, run `{quote_command(command)}`.",
    )


def _list_project_packages() -> set[str]:
    """Return the names of the packages that the current project asks for."""
    try:
        project = find_project(Path.cwd())
    except BadRequest:
        return set()
    if project is None:
        return set()
    return {package.name for package in list_requested(project.request)}


def _list_installed_packages(environment: Environment) -> set[str]:
    names = set(conda_packages(environment.prefix))
    for folder in find_site_packages(environment.prefix):
        names.update(distribution.name for distribution in all_distributions_in(folder))
    return names
