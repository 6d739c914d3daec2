"""This module lists the packages that Jupyter and Spyder need inside an environment to run code in it."""

from tfenv.editors.recipe import load_editors_recipe
from tfenv.editors.spyder import choose_spyder_kernels
from tfenv.progress import Progress


def editor_requirements(
    *, jupyter: bool, spyder: bool, spyder_version: str | None = None, progress: Progress | None = None
) -> tuple[str, ...]:
    """Return the requirement lines for the chosen editors. Giving `spyder_version` chooses Spyder too."""
    lines = []
    if jupyter:
        lines.append("ipykernel")  # unpinned, so that the solver can match it to the rest of the lock
    if spyder or spyder_version is not None:
        lines.append(choose_spyder_kernels(spyder_version, progress or Progress()))
    if lines:
        lines += load_editors_recipe().kernel_limits
    return tuple(lines)
