"""This module lists the packages that Jupyter and Spyder need inside an environment to run code in it."""

from collections.abc import Sequence

from tfenv.editors.recipe import load_editors_recipe
from tfenv.editors.spyder import SPYDER_KERNELS, choose_spyder_kernels
from tfenv.progress import Progress
from tfenv.util.requirement_lines import parse_requirement_name

IPYKERNEL = "ipykernel"


def editor_requirements(
    *, jupyter: bool, spyder: bool, spyder_version: str | None = None, progress: Progress | None = None
) -> tuple[str, ...]:
    """Return the requirement lines for the chosen editors. Giving `spyder_version` chooses Spyder too."""
    lines = []
    if jupyter:
        lines.append(IPYKERNEL)  # unpinned, so that the solver can match it to the rest of the lock
    if spyder or spyder_version is not None:
        lines.append(choose_spyder_kernels(spyder_version, progress or Progress()))
    if lines:
        lines += load_editors_recipe().kernel_limits
    return tuple(lines)


def select_editor_requirements(lines: Sequence[str]) -> tuple[str, ...]:
    """Return those lines that an editor needs, with the limits that go with them."""
    selected = [line for line in lines if parse_requirement_name(line) in (IPYKERNEL, SPYDER_KERNELS)]
    if selected:
        selected += load_editors_recipe().kernel_limits
    return tuple(selected)
