"""This module searches for a version of an add-on that works beside one series of TensorFlow.

A trial takes about half a minute, so it tries the newest version and a few guesses, and not every version.
"""

import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import reduce

from add_ons_trial import Trial
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix import Matrix
from tfenv.matrix.records.add_ons import AddOnNeeds, AddOnResult
from tfenv.matrix.rows import Row, parse_specifier

Uploads = Mapping[Version, date]  # the day on which each version of an add-on came out
RunTrial = Callable[[Version, AddOnNeeds], Trial]  # it takes the newest version that may be installed

_ERROR_LENGTH = 160


@dataclass(frozen=True)
class Fix:
    """Something to add to an environment when a trial fails with a certain error."""

    error: str  # a regular expression; empty for a fix that every trial starts with
    only: tuple[str, ...]  # the add-ons that it is for; empty for all
    tensorflow: SpecifierSet
    needs: AddOnNeeds

    @classmethod
    def from_row(cls, row: Row) -> "Fix":
        """Read a `[[fix]]`."""
        tensorflow = row.optional("tensorflow", parse_specifier) or SpecifierSet()
        return cls(row.text("error"), row.items("only", str), tensorflow, AddOnNeeds.from_row(row))

    def applies_to(self, name: str, series: Version) -> bool:
        """Tell whether the fix may be tried for this add-on and series."""
        return series in self.tensorflow and (not self.only or name in self.only)


def newest_on(day: date, uploads: Uploads) -> Version | None:
    """Return the newest version that existed on this day."""
    return max((version for version, uploaded in uploads.items() if uploaded <= day), default=None)


def guess_versions(uploads: Uploads, series: Version, matrix: Matrix) -> list[Version]:
    """Return the versions that are worth a trial, newest first.

    They are the newest, and those that were the newest at the end and at the start of the series' era.
    """
    days = (date.max, matrix.era(series), matrix.first_upload(series))
    guesses = {newest_on(day, uploads) for day in days}
    return sorted(filter(None, guesses), reverse=True)


def search(
    name: str, series: Version, guesses: Sequence[Version], fixes: Sequence[Fix], run_trial: RunTrial
) -> AddOnResult:
    """Try the guesses in turn, each with the fixes that its errors call for, until one works."""
    fixes = [fix for fix in fixes if fix.applies_to(name, series)]
    first_needs = reduce(_combine, (fix.needs for fix in fixes if not fix.error), AddOnNeeds())
    fixes = [fix for fix in fixes if fix.error]
    failures: dict[Version, str] = {}
    for guess in guesses:
        if failures and guess >= min(failures):
            continue  # the resolver has already passed over it
        first_trial = run_trial(guess, first_needs)
        trial, needs = _apply_fixes(first_trial, first_needs, guess, fixes, run_trial)
        if first_trial.version and first_trial.version != trial.version:  # a fix ruled that version out
            failures[first_trial.version] = _shorten(first_trial.error)
        if not trial.error:
            return AddOnResult(name, series, date.today(), trial.version, needs, failures)
        failures[trial.version or guess] = _shorten(trial.error)
        if trial.version is None:
            break  # it has passed over every older version too
    return AddOnResult(name, series, date.today(), None, failures=failures)


def _shorten(error: str) -> str:
    return textwrap.shorten(error, _ERROR_LENGTH, placeholder=" ...")


def _apply_fixes(
    trial: Trial, needs: AddOnNeeds, ceiling: Version, fixes: Sequence[Fix], run_trial: RunTrial
) -> tuple[Trial, AddOnNeeds]:
    """Repeat a failed trial with one more fix each time. Return the last trial, and what it had."""
    untried = list(fixes)
    while trial.error:
        fix = next((fix for fix in untried if re.search(fix.error, trial.error)), None)
        if fix is None:
            break
        untried.remove(fix)
        more_needs = _combine(needs, fix.needs)
        if more_needs == needs:
            continue
        next_trial = run_trial(ceiling, more_needs)
        if next_trial.version is not None and next_trial.error != trial.error:
            trial, needs = next_trial, more_needs
    return trial, needs


def _combine(first: AddOnNeeds, second: AddOnNeeds) -> AddOnNeeds:
    return AddOnNeeds(
        packages=tuple(dict.fromkeys(first.packages + second.packages)),
        caps=tuple(dict.fromkeys(first.caps + second.caps)),
        variables=tuple(dict.fromkeys(first.variables + second.variables)),
        newest_python=second.newest_python or first.newest_python,
    )
