"""This module finds out which series of TensorFlow have the names that a project's code uses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.importer.code.model import NameUse
from tfenv.importer.evidence.known_names import look_up_uses
from tfenv.importer.evidence.name_limits import NameLimit, find_name_limits
from tfenv.importer.evidence.series import series_for_keras
from tfenv.importer.place import Place
from tfenv.matrix.model import Matrix
from tfenv.matrix.names import library_of, load_name_table

_FRAMEWORKS = ("tensorflow", "keras")


class LimitingName(NamedTuple):
    """The first use in one file of a name that only some series have."""

    name: str
    keyword: str  # empty unless it is a keyword argument of the name that they lack
    place: Place
    series: frozenset[Version]  # those that have it


class Damage(NamedTuple):
    """How much of the code a series cannot run. Less is better, and files count before names."""

    files: int
    names: int


@dataclass(frozen=True)
class CodeFit:
    """The names in a project's code that limit its TensorFlow."""

    names: tuple[LimitingName, ...]
    file_count: int  # the files that use TensorFlow or Keras at all
    limits: tuple[NameLimit, ...]  # on the other libraries, the lowest first

    def lacking_in(self, series: Version) -> list[LimitingName]:
        return [name for name in self.names if series not in name.series]

    def damage(self, series: Version) -> Damage:
        lacking = self.lacking_in(series)
        return Damage(files=len({name.place.path for name in lacking}), names=len(lacking))

    def best_of(self, candidates: Iterable[Version]) -> frozenset[Version]:
        """Return those of the series that break the least of the code."""
        damages = {series: self.damage(series) for series in candidates}
        least = min(damages.values())
        return frozenset(series for series, damage in damages.items() if damage == least)


def measure_fit(uses: Sequence[NameUse], matrix: Matrix) -> CodeFit:
    """Look up each name of TensorFlow and Keras that is used without a guard."""
    all_series = frozenset(release.series for release in matrix.releases)
    known_uses = look_up_uses(uses)

    @cache
    def series_with_keras(release: Version) -> frozenset[Version]:
        return series_for_keras(SpecifierSet(f"=={release}"), matrix)

    @cache
    def series_with(library: str, releases: frozenset[Version]) -> frozenset[Version]:
        if library == "keras":
            return frozenset().union(*map(series_with_keras, releases))
        # A series that is newer than the table is taken to be like the table's last.
        newest = load_name_table(library).releases[-1]
        return frozenset(series for series in all_series if min(series, newest) in releases)

    names: dict[tuple[str, str, str], LimitingName] = {}
    for library, support, place in known_uses:
        if library not in _FRAMEWORKS:
            continue
        series = series_with(library, support.releases)
        if series and series != all_series:
            name = LimitingName(support.name, support.keyword, place, series)
            names.setdefault((place.path, support.name, support.keyword), name)
    paths = {use.place.path for use in uses if library_of(use.name) in _FRAMEWORKS}
    return CodeFit(tuple(names.values()), file_count=len(paths), limits=find_name_limits(known_uses))
