"""This module holds the rule by which a project's evidence chooses its TensorFlow.

tfenv starts with every series. Each step below keeps only the series that it allows, and a step that would
leave none is passed over:

1. What the main file says of TensorFlow. A lock comes before a list, and a list before a Dockerfile.
2. What the other files say, unless that would break much of the code.
3. The names that the code uses.
4. The date of the code or, if it has none, its saved models.
"""

from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.importer.evidence.clues import (
    cite_disagreeing_lists,
    cite_line,
    cite_too_old,
    list_age_clues,
    list_file_clues,
    list_numpy_clues,
)
from tfenv.importer.evidence.code_fit import CodeFit
from tfenv.importer.evidence.messages import cite_name
from tfenv.importer.evidence.model import Clue, Evidence
from tfenv.importer.evidence.series import is_too_old, list_series, series_in
from tfenv.importer.stated_versions import StatedVersions
from tfenv.matrix.model import Matrix

# A project that has moved on often keeps a few old scripts, and those should not outweigh its README.
_TOLERATED_SHARE_OF_FILES = 0.1


@dataclass(frozen=True)
class Weighing:
    """The series that suit a project best, and why."""

    best: frozenset[Version]  # empty if the project asks only for releases that the matrix lacks
    # If the machine can run none of `best`, it may get one of these. They run as much of the code.
    fallbacks: frozenset[Version]
    required: SpecifierSet  # what the main file says, as far as it can be followed
    citation: str  # the evidence that decided, or empty if nothing limits the choice
    overruled: tuple[str, ...] = ()  # the citations of the lists that ask for another series


def weigh_evidence(
    evidence: Evidence, stated: StatedVersions, fit: CodeFit, platform: str, matrix: Matrix
) -> Weighing:
    """Return the series that the evidence points to."""
    all_series = frozenset(list_series(matrix))
    required = stated.tensorflow
    citation = _cite_main_file(evidence, stated)
    if is_too_old(required, matrix):
        oldest = frozenset([min(all_series)])
        citation = cite_too_old(citation, matrix)
        overruled = cite_disagreeing_lists(evidence, oldest, platform, matrix)
        return Weighing(oldest, fit.best_of(all_series), SpecifierSet(), citation, overruled)
    allowed = series_in(required, matrix)
    if not allowed:
        return Weighing(frozenset(), frozenset(), required, citation)

    narrowing = _Narrowing(allowed, citation if max(allowed) < max(all_series) else "")
    for clue in list_file_clues(evidence, platform, matrix):
        if not _breaks_much_code(clue, narrowing.series, fit):
            narrowing.apply(clue)
    fitting = fit.best_of(narrowing.series)
    narrowing.apply(Clue(fitting, cite_name(fit, fitting, narrowing.series, matrix)))
    for clue in (*list_numpy_clues(fit, matrix), *list_age_clues(evidence, matrix)):
        narrowing.apply(clue)

    damage = fit.damage(max(narrowing.series))
    fallbacks = frozenset(series for series in allowed if fit.damage(series) <= damage)
    overruled = cite_disagreeing_lists(evidence, narrowing.series, platform, matrix)
    return Weighing(narrowing.series, fallbacks, required, narrowing.citation, overruled)


@dataclass
class _Narrowing:
    """The series that are left, and the evidence that last lowered the newest of them."""

    series: frozenset[Version]
    citation: str

    def apply(self, clue: Clue) -> None:
        remaining = self.series & clue.series
        if not remaining:
            return
        if max(remaining) < max(self.series):  # the newest is what the project gets
            self.citation = clue.citation
        self.series = remaining


def _cite_main_file(evidence: Evidence, stated: StatedVersions) -> str:
    if evidence.main_file is None or not stated.tensorflow:
        return ""
    lines = [line for line in stated.tensorflow_lines if line.specifier]
    if lines:
        return cite_line(evidence, evidence.main_file, lines[0])
    return f"{evidence.place_of(evidence.main_file)} lists a package that was made for it"


def _breaks_much_code(clue: Clue, candidates: frozenset[Version], fit: CodeFit) -> bool:
    """Tell whether following a clue would break clearly more files than the best candidate does."""
    remaining = candidates & clue.series
    if not remaining:
        return True
    broken_with_clue = min(fit.damage(series).files for series in remaining)
    broken_anyway = min(fit.damage(series).files for series in candidates)
    return broken_with_clue - broken_anyway > fit.file_count * _TOLERATED_SHARE_OF_FILES
