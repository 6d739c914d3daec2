"""This module holds what `add`, `uninstall` and `upgrade` share: a flag, and the wording of their results."""

from collections.abc import Sequence
from typing import Annotated

import typer

from tfenv.cli.completion import complete_environment
from tfenv.network.credentials import hide_credentials
from tfenv.progress import format_count
from tfenv.workflows.steps.changes.applying import ChangeResult

_MOST_NAMES_SHOWN = 5

OnlyEnvironment = Annotated[
    str | None,
    typer.Option(
        "--name",
        "-n",
        metavar="NAME|DIR",
        help="Change only this environment, not the project.",
        autocompletion=complete_environment,
    ),
]


def list_names(names: Sequence[str]) -> str:
    """Return a few packages by name, or else their number."""
    if len(names) > _MOST_NAMES_SHOWN:
        return format_count(len(names), "package")
    return hide_credentials(_join_words(names))


def describe_change(opening: str, result: ChangeResult) -> str:
    """Return a sentence that goes on from its opening words to name every place that the command changed."""
    places = [path.name for path in result.files] if result.in_project else []
    if result.environment is None:
        return f"{opening} {_join_words(places)}. To build the environment, run `tfenv create`."
    return f"{opening} {_join_words([*places, f'the environment {result.environment.name}'])}."


def change_as_json(result: ChangeResult) -> dict[str, object]:
    """Return the keys that the three commands have in common."""
    prefix = result.environment.prefix if result.environment else None
    return {"prefix": prefix, "files": list(result.files), "changes": list(result.changes)}


def _join_words(words: Sequence[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
