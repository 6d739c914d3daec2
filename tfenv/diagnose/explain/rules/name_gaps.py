"""This module reports a gap: a name that some releases of a library have, and the installed one does not."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from tfenv.diagnose.explain.rules import name_fixes
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.failed_names import FailedName
from tfenv.diagnose.explain.rules.new_names import find_new_name
from tfenv.diagnose.explain.rules.versions import (
    KERAS_3,
    PAIRED_LIBRARIES,
    TENSORFLOW_1,
    Setup,
    list_series_with_keras,
)
from tfenv.diagnose.packages.other_releases import choose_nearest
from tfenv.diagnose.wording import describe_runs
from tfenv.matrix.names import NameTable, keras_of, load_name_table
from tfenv.matrix.versions import series_of

_TITLES = {
    "tensorflow": "TensorFlow",
    "keras": "Keras",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "pillow": "Pillow",
}


@dataclass(frozen=True)
class Gap:
    """The releases that have a name, and those that the program may have missed it in."""

    failed: FailedName
    table: NameTable
    having: Sequence[Version]  # oldest first
    possible: Sequence[Version]  # the releases that lack it and may be installed, oldest first

    @property
    def was_removed(self) -> bool:
        """Whether the name is older than the installed release. In doubt, the newer release counts."""
        return self.having[0] < self.possible[-1]

    @property
    def is_certain(self) -> bool:
        """Whether all the possible releases agree about that."""
        return self.was_removed == (self.having[0] < self.possible[0])

    @property
    def possible_tensorflows(self) -> list[Version]:
        """The series of TensorFlow that the possible releases of TensorFlow or Keras stand for."""
        if self.table.library == "tensorflow":
            return list(self.possible)
        return sorted({series for keras in self.possible for series in list_series_with_keras(keras)})


def find_gap(failed: FailedName, setup: Setup) -> Gap | None:
    """Return the gap, or None if no release has the name, or if none that lacks it fits the log."""
    table = load_name_table(failed.library)
    having = table.releases_with(failed.name)
    if failed.keyword:
        support = table.look_up(failed.name, failed.keyword)
        having = support.releases if support and support.keyword else frozenset()
    # A model file names only the last part, so the parts before it may be missing too.
    names_only_last_part = failed.is_in_model and not failed.keyword
    with_parent = table.releases if names_only_last_part else table.releases_with(failed.parent)
    possible = setup.narrow(table.library, set(with_parent) - having)
    return Gap(failed, table, sorted(having), possible) if having and possible else None


def report_gap(gap: Gap, setup: Setup) -> Cause:
    """Say which releases have the name, which is installed, and how to get the name or do without it."""
    table, failed, installed = gap.table, gap.failed, gap.possible[-1]
    if table.library in PAIRED_LIBRARIES:
        release = choose_nearest(gap.having, installed) or gap.having[-1]
        advice = name_fixes.advise_paired_library(table.library, release, setup)
    else:
        advice = name_fixes.advise_library(table.library, gap.having, installed, setup)
    new_name = None if failed.is_in_model else find_new_name(failed, table, installed)
    having = [_shorten(table, release) for release in gap.having]
    measured = [_shorten(table, release) for release in table.releases]
    values = {
        "subject": "The model file" if failed.is_in_model else "The code",
        "name": failed.quoted,
        "library": _TITLES[table.library],
        "having": describe_runs(having, measured),
        "installed": _describe_installed(gap, setup),
        "advice": advice,
        "new_name": f" Or change the code to use `{new_name}`." if new_name else "",
    }
    return Cause(_choose_key(gap), values, package=table.library, is_missing_name=True)


def _choose_key(gap: Gap) -> str:
    library = gap.table.library
    if library not in PAIRED_LIBRARIES:
        is_alias = gap.was_removed and gap.failed.parent == "numpy"
        return "numpy-alias-removed" if is_alias else "name-in-other-release"
    if not gap.was_removed:
        return "tensorflow-too-old"
    if library == "tensorflow" and gap.having[-1] in TENSORFLOW_1:
        return "tensorflow-1-code"
    oldest_without = min(release for release in gap.possible if release > gap.having[0])
    keras = oldest_without if library == "keras" else keras_of(oldest_without)
    if gap.failed.is_of_keras and keras and keras in KERAS_3:
        return "keras-3/removed-name"
    return "tensorflow-too-new"


def _describe_installed(gap: Gap, setup: Setup) -> str:
    stated = setup.version_of(gap.table.library)
    if stated and [gap.table.release_for(stated)] == list(gap.possible):
        return f"You have {stated}."
    if stated and gap.table.release_for(stated) in gap.having:
        return f"The log is not enough to be sure what you have: it also names {stated}, which has it."
    if not gap.is_certain:
        return "You probably have a newer one. The log is not enough to be sure: an older one lacks it too."
    if gap.failed.parent == "tensorflow" and not gap.was_removed:
        return "You probably have an older one. The log is not enough to be sure: a damaged one lacks it too."
    oldest, newest = _shorten(gap.table, gap.possible[0]), _shorten(gap.table, gap.possible[-1])
    if gap.possible[0] == gap.table.releases[0]:
        return f"You have {newest} or older."
    if gap.possible[-1] == gap.table.releases[-1]:
        return f"You have {oldest} or newer."
    return f"You have {oldest}." if oldest == newest else f"You have a version from {oldest} to {newest}."


def _shorten(table: NameTable, release: Version) -> Version:
    """Leave out the number of a patch, except for an old Keras, whose patches differ much."""
    is_old_keras = table.library == "keras" and not any(map(keras_of, list_series_with_keras(release)))
    return release if is_old_keras else series_of(release)
