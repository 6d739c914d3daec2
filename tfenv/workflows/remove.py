"""This module does the job of `tfenv remove`."""

from dataclasses import dataclass
from pathlib import Path

from tfenv import store
from tfenv.editors.registration import unregister_environment
from tfenv.install.in_use import check_not_in_use
from tfenv.store import delete_environment, exclusive_access
from tfenv.workflows.steps.environments import choose_environment
from tfenv.workflows.steps.user_additions import ask_before_deleting, find_user_additions
from tfenv.workflows.user_interface import UserInterface


@dataclass(frozen=True)
class RemoveResult:
    """This is what `remove` deleted."""

    name: str
    prefix: Path


def remove_environment(name: str, ui: UserInterface) -> RemoveResult:
    """Delete an environment that tfenv made, and its Jupyter kernel. Ask first if the user added to it."""
    chosen = choose_environment(name, ui, must_be_ready=False)
    result = RemoveResult(chosen.name, chosen.prefix)
    with exclusive_access(chosen, ui):
        environment = store.environment_at(chosen.prefix)
        if environment is None:
            return result  # another run removed it while this one waited
        ask_before_deleting(environment, find_user_additions(environment), ui)
        check_not_in_use(environment.prefix)
        unregister_environment(environment)
        delete_environment(environment)
    return result
