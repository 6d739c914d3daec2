"""This module lists what a project's other files, its saved models and its date say about its TensorFlow."""

from collections.abc import Iterator, Sequence
from datetime import date

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.importer.dependency import Dependency
from tfenv.importer.display import shorten
from tfenv.importer.evidence.code_fit import CodeFit
from tfenv.importer.evidence.model import Clue, Evidence, SavedModel
from tfenv.importer.evidence.series import is_too_old, list_series, series_for_keras, series_in
from tfenv.importer.model import DependencyFile, FileKind
from tfenv.importer.rules import load_rules
from tfenv.importer.stated_versions import find_stated_versions
from tfenv.matrix.model import Matrix
from tfenv.matrix.versions import boundary_versions, ranges_overlap, series_of


def list_file_clues(evidence: Evidence, platform: str, matrix: Matrix) -> list[Clue]:
    """Return a clue for each line that limits TensorFlow or Keras, the most trusted first.

    What the main file says of TensorFlow itself is no mere clue, so it is not among them.
    """
    clues: list[Clue] = []
    if evidence.main_file:
        clues += _read_keras_lines(evidence, evidence.main_file, matrix)
    notebook_clues = []
    for file in evidence.other_files:
        found = [*_read_tensorflow_lines(evidence, file, platform, matrix)]
        found += _read_keras_lines(evidence, file, matrix)
        if file.kind == FileKind.NOTEBOOK:
            notebook_clues += found
        else:
            clues += found
    # Of notebooks that were run over the years, the last one shows what the project has become.
    return clues + sorted(notebook_clues, key=lambda clue: max(clue.series), reverse=True)


def cite_disagreeing_lists(
    evidence: Evidence, chosen: frozenset[Version], platform: str, matrix: Matrix
) -> tuple[str, ...]:
    """Cite each list or lock, other than the main file, that allows none of the chosen series."""
    lists = [file for file in evidence.other_files if file.kind <= FileKind.LIST]
    clues = [clue for file in lists for clue in _read_tensorflow_lines(evidence, file, platform, matrix)]
    return tuple(clue.citation for clue in clues if clue.series.isdisjoint(chosen))


def list_numpy_clues(fit: CodeFit, matrix: Matrix) -> list[Clue]:
    """Return the series that can run on a NumPy old enough for the code, such as one with `np.float`."""
    clues = []
    for limit in fit.limits:
        for ceiling in load_rules().numpy_ceilings:
            if limit.package == "numpy" and limit.below <= max(boundary_versions(ceiling.versions)):
                citation = f"{limit.citation}, and later releases need a NumPy that lacks it"
                clues.append(Clue(series_in(ceiling.tensorflow, matrix), citation))
    return clues


def list_age_clues(evidence: Evidence, matrix: Matrix) -> list[Clue]:
    """Return what the date of the code says or, if it has none, what its newest saved model says.

    A model is often older than the code that loads it, or another project's.
    """
    if evidence.last_change:
        return [_read_date(evidence.last_change, matrix)]
    clues = [_read_saved_model(model, matrix) for model in evidence.saved_models]
    return sorted(filter(None, clues), key=lambda clue: max(clue.series), reverse=True)


def cite_line(evidence: Evidence, file: DependencyFile, line: Dependency) -> str:
    """Quote a line with its place, as in `Dockerfile line 1 has "FROM tensorflow/tensorflow:1.14.0"`."""
    return f'{evidence.place_of(file, line)} has "{shorten(line.original_text)}"'


def find_strictest_line(lines: Sequence[Dependency], allowed: SpecifierSet, matrix: Matrix) -> Dependency:
    """Return the line that did most to give this range of TensorFlow."""
    followed = [line for line in lines if ranges_overlap(line.specifier, allowed)] or lines
    return min(followed, key=lambda line: len(series_in(line.specifier, matrix)))


def cite_too_old(citation: str, matrix: Matrix) -> str:
    """Add to a citation that it points to a release which tfenv cannot install."""
    return f"{citation}. tfenv has no release older than {list_series(matrix)[0]}, so it takes the nearest"


def _read_tensorflow_lines(
    evidence: Evidence, file: DependencyFile, platform: str, matrix: Matrix
) -> Iterator[Clue]:
    stated = find_stated_versions(file.dependencies, platform, matrix)
    lines = [line for line in stated.tensorflow_lines if line.specifier]
    if not lines:
        return
    citation = cite_line(evidence, file, find_strictest_line(lines, stated.tensorflow, matrix))
    if is_too_old(stated.tensorflow, matrix):
        yield Clue(frozenset(list_series(matrix)[:1]), cite_too_old(citation, matrix))
    elif series := series_in(stated.tensorflow, matrix):
        yield Clue(series, citation)


def _read_keras_lines(evidence: Evidence, file: DependencyFile, matrix: Matrix) -> Iterator[Clue]:
    for line in file.dependencies:
        if line.name == "keras" and line.specifier and not line.optional_group:
            series = series_for_keras(line.specifier, matrix)
            if series:
                yield Clue(series, cite_line(evidence, file, line))


def _read_date(last_change: date, matrix: Matrix) -> Clue:
    citation = f"the code was last changed on {last_change}"
    released = [series for series in list_series(matrix) if matrix.first_upload(series) <= last_change]
    if not released:
        return Clue(frozenset(list_series(matrix)[:1]), cite_too_old(citation, matrix))
    return Clue(frozenset(released), f"{citation}, and later releases did not exist then")


def _read_saved_model(model: SavedModel, matrix: Matrix) -> Clue | None:
    title = "Keras" if model.library == "keras" else "TensorFlow"
    citation = f"{model.place} was saved by {title} {model.version}"
    versions = SpecifierSet(f"=={series_of(Version(model.version.removesuffix('-tf')))}.*")
    series: Sequence[Version] | frozenset[Version]
    if model.version in load_rules().saved_as:
        series = series_in(SpecifierSet(load_rules().saved_as[model.version]), matrix)
    elif model.library == "keras":
        series = series_for_keras(versions, matrix) or series_in(versions, matrix)
    elif is_too_old(versions, matrix):
        series, citation = list_series(matrix)[:1], cite_too_old(citation, matrix)
    else:
        series = series_in(versions, matrix)
    return Clue(frozenset(series), citation) if series else None
