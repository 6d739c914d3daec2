"""Asking before something of the user's is deleted."""

from collections.abc import Sequence

from tfenv.cli.output import confirm, message
from tfenv.errors import BadRequest
from tfenv.store import Environment

_MOST_SHOWN = 20


def ask_before_losing(environment: Environment, additions: Sequence[str], *, yes: bool) -> None:
    if not additions:
        return
    message(f"{environment.prefix} holds things that tfenv did not put there:")
    for line in additions[:_MOST_SHOWN]:
        message(f"  {line}")
    if len(additions) > _MOST_SHOWN:
        message(f"  and {len(additions) - _MOST_SHOWN} more")
    if not confirm("Delete them?", yes):
        raise BadRequest(
            f"{environment.name} was left as it is",
            hint="Move out what you want to keep, or pass `--yes` to delete it.",
        )
