"""This module draws conclusions from the measurements in `matrices/add-ons.toml`.

An add-on is a package that builds on TensorFlow, such as transformers. Only a few series of TensorFlow were
measured, so any other series is judged by its neighbours: the measured series before it and after it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.records import AddOnHistory, AddOnNeeds, AddOnResult, Companion, CompanionNeed
from tfenv.matrix.rows import parse_specifier
from tfenv.matrix.versions import is_open_ended, ranges_overlap, series_of

_TESTED = "tfenv's own test of it showed this."


@dataclass(frozen=True)
class AddOn:
    """All that was measured of one add-on. Each method takes a series of TensorFlow, or a patch of it."""

    name: str
    results: tuple[AddOnResult, ...]  # oldest series first
    history: Mapping[Version, Version]  # its newest version while each series was TensorFlow's newest

    @property
    def working_series(self) -> list[Version]:
        """The measured series with which some version works."""
        return [result.series for result in self.results if result.version]

    def result_for(self, tensorflow: Version) -> AddOnResult | None:
        """Return the result of this very series, or None if it was not measured."""
        series = series_of(tensorflow)
        return next((result for result in self.results if result.series == series), None)

    def neighbours(self, tensorflow: Version) -> tuple[AddOnResult | None, AddOnResult | None]:
        """Return the nearest results before and after a series. A measured series gets its own, twice."""
        series = series_of(tensorflow)
        before = next((result for result in reversed(self.results) if result.series <= series), None)
        after = next((result for result in self.results if result.series >= series), None)
        return before, after

    def is_doubtful(self, tensorflow: Version) -> bool:
        """Tell whether no version works with this series, or with one of its neighbours."""
        return any(result and result.version is None for result in self.neighbours(tensorflow))

    def tested_ceiling(self, tensorflow: Version) -> Version | None:
        """Return the newest version that the results allow, or None if they set no limit.

        That is the version that works with this series, or else with the next measured one.
        """
        before, after = self.neighbours(tensorflow)
        if after and after.version:
            return after.version
        if before and before.version and before.failures:
            return before.version  # newer versions failed, and no later result speaks for them
        return None

    def likely_ceiling(self, tensorflow: Version) -> Version | None:
        """Return the version that is most likely to work, or None if there is no reason to hold it back.

        A series that was not measured gets the version of its own time, within those of its neighbours. It
        does so only if a version failed with a neighbour, or if the neighbour is of another major version.
        """
        tested = self.tested_ceiling(tensorflow)
        of_its_time = self.history.get(series_of(tensorflow))
        before, after = self.neighbours(tensorflow)
        known = [result for result in (before, after) if result]
        is_sensitive = any(result.failures or result.series.major != tensorflow.major for result in known)
        if before is after or of_its_time is None or not is_sensitive:
            return tested
        if before and before.version:
            of_its_time = max(of_its_time, before.version)
        return min(of_its_time, tested) if tested else of_its_time

    def needs_for(self, tensorflow: Version, requested: SpecifierSet | None) -> AddOnNeeds:
        """Return the needs of the nearer neighbour that works, with the caps of the one after it.

        `requested` is the user's range, or None for an address. A series before the first result gets only
        the packages, such as tensorflow-probability, and an old pin there is left as it is.
        """
        if requested is None or not ranges_overlap(requested, up_to(self.tested_ceiling(tensorflow))):
            return AddOnNeeds()  # they were measured for another version
        before, after = self.neighbours(tensorflow)
        later_needs = after.needs if after else AddOnNeeds()
        if before is None:
            return AddOnNeeds(packages=later_needs.packages if is_open_ended(requested) else ())
        working = [result for result in (before, after) if result and result.version]
        if not working:
            return AddOnNeeds()
        needs = min(working, key=lambda result: abs(result.series.minor - tensorflow.minor)).needs
        return replace(needs, caps=tuple(dict.fromkeys(needs.caps + later_needs.caps)))

    def find_failure(self, versions: SpecifierSet, tensorflow: Version) -> AddOnResult | None:
        """Return the result that shows that these versions do not work, or None if nothing shows that.

        For a series that was not measured, both neighbours must show it.
        """
        before, after = self.neighbours(tensorflow)
        if before and after and _rules_out(before, versions) and _rules_out(after, versions):
            return after
        return None

    def as_companion(self, all_series: Sequence[Version]) -> Companion:
        """Return the versions that fit each series, in the form that the recipes have."""
        pairs = []
        for series in all_series:
            ceiling = self.likely_ceiling(series)
            own_result = self.result_for(series)
            if own_result and own_result.version is None:
                continue
            if ceiling or not self.is_doubtful(series):
                pairs.append((parse_specifier(f"=={series}.*"), up_to(ceiling)))
        last = all_series[-1]
        next_series = Version(f"{last.major}.{last.minor + 1}")
        if not self.is_doubtful(next_series):
            pairs.append((parse_specifier(f">={next_series}"), up_to(self.likely_ceiling(next_series))))
        return Companion(self.name, tuple(pairs), None, None, reason=_TESTED, is_measured=True)

    def list_measured_needs(self) -> list[CompanionNeed]:
        """Return the packages and caps of the measured series, in the form that the recipes have."""
        needs = []
        for result in self.results:
            packages, caps = result.needs.packages, result.needs.caps
            if packages or caps:
                tensorflow = parse_specifier(f"=={result.series}.*")
                needs.append(CompanionNeed(self.name, tensorflow, packages, caps, _TESTED, is_measured=True))
        return needs


def group_add_ons(results: Iterable[AddOnResult], histories: Iterable[AddOnHistory]) -> tuple[AddOn, ...]:
    """Join the rows of each add-on."""
    history_by_name = {history.name: history.versions for history in histories}
    results_by_name: dict[str, list[AddOnResult]] = {}
    for result in sorted(results, key=lambda result: result.series):
        results_by_name.setdefault(result.name, []).append(result)
    return tuple(
        AddOn(name, tuple(rows), history_by_name.get(name, {})) for name, rows in results_by_name.items()
    )


def up_to(ceiling: Version | None) -> SpecifierSet:
    """Return the range that ends with this version. With None, it allows every version."""
    return parse_specifier(f"<={ceiling}" if ceiling else "")


def _rules_out(result: AddOnResult, versions: SpecifierSet) -> bool:
    """Tell whether a range misses the version that works, and reaches in among those that failed."""
    if not result.failures or (result.version and ranges_overlap(versions, up_to(result.version))):
        return False
    return ranges_overlap(versions, SpecifierSet(f">={min(result.failures)},<={max(result.failures)}"))
