"""This module chooses which of a lock's groups an environment installs."""

from collections.abc import Sequence

from packaging.utils import canonicalize_name

from tfenv.errors import BadRequest
from tfenv.request import DEFAULT_GROUP, Request
from tfenv.util.process import quote_command
from tfenv.util.words import find_nearest_name


def choose_groups(
    request: Request, earlier: Sequence[str], *, more: Sequence[str] = (), without: Sequence[str] = ()
) -> tuple[str, ...]:
    """Return the `earlier` groups of an environment, with those that the user adds and takes away now.

    A group that the request no longer has is dropped. The default group stays in the list even then, so
    that it is installed as soon as the project gets one.
    """
    check_groups_exist(request, more)
    more_names = {canonicalize_name(name) for name in more}
    without_names = {canonicalize_name(name) for name in without}
    check_groups_exist(request, sorted(without_names - {DEFAULT_GROUP, *earlier}))
    if more_names & without_names:
        name = min(more_names & without_names)
        raise BadRequest(
            f"You asked to install the group {name}, and also to leave it out",
            hint=f"Give only one of `--group {name}` and `--no-group {name}`.",
        )
    possible_names = {DEFAULT_GROUP, *(group.name for group in request.groups)}
    chosen_names = ({*earlier, *more_names} & possible_names) - without_names
    return tuple(sorted(chosen_names))


def check_groups_exist(request: Request, names: Sequence[str]) -> None:
    """Refuse a name that is not one of the request's groups, and suggest the nearest that is."""
    known_names = sorted(group.name for group in request.groups)
    for name in names:
        if canonicalize_name(name) in known_names:
            continue
        nearest = find_nearest_name(name.lower(), known_names)
        if nearest:
            hint = f"Did you mean `{nearest}`?"
        elif request.local_packages:
            example = quote_command(["tfenv", "add", "-e", f"{request.local_packages[0].path}[{name}]"])
            hint = f"If {name} is an extra of your package, under `optional-dependencies`, run `{example}`."
        elif known_names:
            hint = "Choose one of those."
        else:
            hint = "In a project, `tfenv add --group NAME PACKAGE` makes a group."
        context = f"The groups are: {', '.join(known_names)}." if known_names else ""
        raise BadRequest(f"There is no group named {name!r}", context=context, hint=hint)
