"""This module says what the Tab key offers.

After an error it offers nothing, because a message would land in the line that is being typed.
"""

from collections.abc import Iterable

from tfenv import store
from tfenv.errors import TfenvError


def complete_release(incomplete: str) -> list[str]:
    """Offer the series such as 2.8, newest first. Once a second dot is typed, offer patches such as 2.8.4."""
    from tfenv.matrix import load_matrix  # every command imports this module, and few need the matrix

    try:
        versions = sorted(load_matrix().versions, reverse=True)
    except (TfenvError, OSError):
        return []
    wants_patches = incomplete.count(".") > 1
    names = ["latest"]
    for version in versions:
        series = f"{version.major}.{version.minor}"
        names.append(f"{series}.{version.micro}" if wants_patches else series)
    return _select_matches(incomplete, names)


def complete_environment(incomplete: str) -> list[str]:
    """Offer the names of the environments that tfenv made."""
    try:
        names = sorted(environment.name for environment in store.list_environments())
    except (TfenvError, OSError):
        return []
    return _select_matches(incomplete, names)


def complete_kernel(incomplete: str) -> list[str]:
    """Offer the names of Jupyter's kernels."""
    from tfenv.editors.jupyter_paths import find_visible_kernels  # every command imports this module

    return _select_matches(incomplete, sorted(find_visible_kernels()))


def _select_matches(incomplete: str, names: Iterable[str]) -> list[str]:
    unique_names = dict.fromkeys(names)
    return [name for name in unique_names if name.startswith(incomplete)]
