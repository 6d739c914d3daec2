"""This module converts between ranges of TensorFlow and sets of its series, and words such a set."""

from collections.abc import Collection
from itertools import groupby

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.model import Matrix
from tfenv.matrix.versions import allows_series, ranges_overlap
from tfenv.util.words import join_words


def list_series(matrix: Matrix) -> list[Version]:
    """Return every series that tfenv can install, oldest first."""
    return sorted(release.series for release in matrix.releases)


def series_in(versions: SpecifierSet, matrix: Matrix) -> frozenset[Version]:
    """Return the series that a range allows."""
    return frozenset(series for series in list_series(matrix) if allows_series(versions, series))


def series_for_keras(versions: SpecifierSet, matrix: Matrix) -> frozenset[Version]:
    """Return the series that work with some Keras in this range."""
    keras = matrix.companion("keras")
    fitting = set()
    for series in list_series(matrix):
        own_versions = keras.specifier_for(series) if keras else None
        if own_versions is not None and ranges_overlap(versions, own_versions):
            fitting.add(series)
    return frozenset(fitting)


def is_too_old(versions: SpecifierSet, matrix: Matrix) -> bool:
    """Tell whether a range ends before the oldest series that tfenv can install."""
    return not ranges_overlap(versions, SpecifierSet(f">={list_series(matrix)[0]}"))


def to_range(chosen: Collection[Version], matrix: Matrix) -> SpecifierSet:
    """Return the range that allows these series and no others. It stays open where they include the last."""
    all_series = list_series(matrix)
    oldest, newest = min(chosen), max(chosen)
    if oldest == newest != all_series[-1]:
        return SpecifierSet(f"=={oldest}.*")
    clauses = [f"!={series}.*" for series in all_series if oldest < series < newest and series not in chosen]
    if oldest != all_series[0]:
        clauses.append(f">={oldest}")
    if newest != all_series[-1]:
        clauses.append(f"<{all_series[all_series.index(newest) + 1]}")
    return SpecifierSet(",".join(clauses))


def describe_series(chosen: Collection[Version], matrix: Matrix) -> str:
    """Word some series, as in "1.13 to 1.15" or "2.11 and later"."""
    all_series = list_series(matrix)
    runs = [list(run) for is_chosen, run in groupby(all_series, key=lambda one: one in chosen) if is_chosen]
    words = []
    for run in runs:
        if len(run) == 1:
            words.append(str(run[0]))
        elif run[-1] == all_series[-1]:
            words.append(f"{run[0]} and later")
        else:
            words.append(f"{run[0]} to {run[-1]}")
    return join_words(words)
