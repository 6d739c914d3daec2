"""This module finds a release that has a module, from the tables of names in `matrices/`."""

from collections.abc import Sequence

from packaging.version import Version

from tfenv.matrix import load_matrix
from tfenv.matrix.names import library_of, load_name_table


def list_releases_with(module: str, package: str) -> list[Version]:
    """Return the releases of a package that have this module. There are none if no table knows it."""
    if library_of(module) != package:
        return []
    support = load_name_table(package).look_up(module)
    return sorted(support.releases) if support else []


def choose_nearest(releases: Sequence[Version], installed: Version) -> Version | None:
    """Return the newest of the releases before the installed series, or else the oldest after it."""
    series = installed.release[:2]
    older = [release for release in releases if release.release[:2] < series]
    newer = [release for release in releases if release.release[:2] > series]
    return max(older) if older else min(newer, default=None)


def list_tensorflows_for(package: str, releases: Sequence[Version] | None = None) -> list[Version]:
    """Return the series of TensorFlow that work with an add-on: with one of these releases, or with any."""
    matrix = load_matrix()
    companion = matrix.companion(package)
    fitting = []
    for row in matrix.releases:
        allowed = companion.specifier_for(row.series) if companion else None
        if allowed is not None and (releases is None or any(allowed.filter(releases))):
            fitting.append(row.series)
    return fitting
