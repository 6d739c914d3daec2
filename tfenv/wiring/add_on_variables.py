"""This module writes the `.pth` file that sets the variables which the user's add-ons need.

One is TF_USE_LEGACY_KERAS, without which tf-agents cannot be imported beside TensorFlow 2.16.
"""

from collections.abc import Collection, Sequence
from pathlib import Path

from tfenv.matrix import load_matrix
from tfenv.plan.inputs.requirements import parse_requirements
from tfenv.platforms import site_packages_in
from tfenv.target import Target
from tfenv.util.files import write_atomically
from tfenv.util.requirement_lines import parse_requirement_name

_HEADING = "# Written by tfenv: variables that your packages need. TFENV_NO_WIRING=1 turns it off.\n"
_SET_DEFAULT = (
    'import os; os.environ.get("TFENV_NO_WIRING", "") in ("", "0") '
    "and os.environ.setdefault({name!r}, {value!r})\n"
)


def add_on_variables_file(prefix: Path, target: Target) -> Path:
    """Return the place of the file, which most environments do not have."""
    return site_packages_in(prefix, target.python) / "_tfenv_add_ons.pth"


def write_add_on_variables(
    prefix: Path, target: Target, asked_lines: Sequence[str], installed: Collection[str]
) -> None:
    """Make Python set the variables of the add-ons that were asked for, unless the user has set them."""
    path = add_on_variables_file(prefix, target)
    lines = []
    for variable in _list_variables(target, asked_lines, installed):
        name, _, value = variable.partition("=")
        lines.append(_SET_DEFAULT.format(name=name, value=value))
    if lines:
        write_atomically(path, "".join([_HEADING, *lines]).encode("ascii"))
    else:
        path.unlink(missing_ok=True)


def _list_variables(target: Target, asked_lines: Sequence[str], installed: Collection[str]) -> list[str]:
    variables: set[str] = set()
    for line in asked_lines:
        add_on = load_matrix().add_on(parse_requirement_name(line))
        if add_on is None or add_on.name not in installed:
            continue
        (requirement,) = parse_requirements([line])
        needs = add_on.needs_for(target.tensorflow, requirement.specifier)
        # An older lock may lack tf-keras, and then TF_USE_LEGACY_KERAS would break `tf.keras`.
        if all(parse_requirement_name(package) in installed for package in needs.packages):
            variables.update(needs.variables)
    return sorted(variables)
