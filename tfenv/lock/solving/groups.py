"""This module marks each solved package with the groups that need it.

All groups are solved together, so a package has one version whichever groups are installed. uv does not say
who needs what, so it runs once more for each group, with every version fixed.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from tfenv.lock.model import Package

_PARALLEL_RUNS = 4


def mark_groups(
    packages: Mapping[str, Package],
    common_lines: Sequence[str],
    lines_by_group: Mapping[str, Sequence[str]],
    find_needed_names: Callable[[Sequence[str]], set[str]],
) -> dict[str, Package]:
    """Return the packages with their groups. What `common_lines` need is for everyone, and has none."""
    if not lines_by_group:
        return dict(packages)
    group_names = sorted(lines_by_group)
    selections = [common_lines, *([*common_lines, *lines_by_group[name]] for name in group_names)]
    with ThreadPoolExecutor(_PARALLEL_RUNS) as pool:
        common_names, *names_of_groups = pool.map(find_needed_names, selections)
    names_by_group = dict(zip(group_names, names_of_groups, strict=True))

    marked = {}
    for name, package in packages.items():
        groups = tuple(group for group in group_names if name in names_by_group[group])
        marked[name] = package if name in common_names else replace(package, groups=groups)
    return marked
