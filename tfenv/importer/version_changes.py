"""This module explains what became of the project's lines that name TensorFlow and Python."""

from collections.abc import Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.importer.dependency import Dependency
from tfenv.importer.evidence.series import describe_series
from tfenv.importer.evidence.weigh import Weighing
from tfenv.importer.model import LineChange
from tfenv.importer.stated_versions import StatedVersions, allowed_versions, names_python, names_tensorflow
from tfenv.matrix.model import Matrix
from tfenv.matrix.versions import allows_series, ranges_overlap, series_of
from tfenv.request import Request
from tfenv.target import Target


def explain_version_changes(
    dependencies: Sequence[Dependency], stated: StatedVersions, target: Target, flags: Request
) -> tuple[LineChange, ...]:
    """Return a change for each TensorFlow or Python line that the target does not follow as written."""
    changes = []
    for line in filter(names_tensorflow, dependencies):
        changes.append(_explain_tensorflow_line(line, stated, target, flags))
    for line in filter(names_python, dependencies):
        changes.append(_explain_python_line(line, target, flags))
    return tuple(change for change in changes if change is not None)


def explain_series(weighing: Weighing, chosen: Version, matrix: Matrix) -> str:
    """Return the words that complete "TensorFlow 1.15: ", or "" if nothing in the project limits it."""
    series = series_of(chosen)
    if not weighing.best or series == max(weighing.best):
        return weighing.citation
    newest_that_fits = "it is the newest that fits this machine, your flags and the project"
    if series in weighing.best and not weighing.citation:
        return newest_that_fits
    points_to = f"The project points to {describe_series(weighing.best, matrix)}"
    if weighing.citation:
        points_to += f": {weighing.citation}"
    if series in weighing.best:
        return f"{newest_that_fits}. {points_to}"
    return f"it is the nearest release that can be installed as you ask. {points_to}"


def _explain_tensorflow_line(
    line: Dependency, stated: StatedVersions, target: Target, flags: Request
) -> LineChange | None:
    if line not in stated.tensorflow_lines:
        if line.optional_group:
            return LineChange(line.original_text, None, f"it is optional ({line.optional_group})")
        return LineChange(line.original_text, None, "it is for another system")

    reasons = []
    version_reason = _reason_for_other_version(line, stated, target.tensorflow, flags)
    if version_reason:
        reasons.append(version_reason)
    if line.url or line.dropped:
        reasons.append("tfenv installs the official TensorFlow")
    if line.name != target.distribution:
        reasons.append("tfenv picks the TensorFlow package that fits the system and the device")
    if line.extras:
        reasons.append("tfenv chooses the GPU libraries itself")
    if not reasons:
        return None
    return LineChange(line.original_text, f"{target.distribution}=={target.tensorflow}", "; ".join(reasons))


def _reason_for_other_version(
    line: Dependency, stated: StatedVersions, chosen: Version, flags: Request
) -> str | None:
    """Return why the chosen TensorFlow is not one that this line allows, or None if it is."""
    if allowed_versions([line], keep_patch=True).contains(chosen, prereleases=True):
        if line.specifier.contains(chosen, prereleases=True):
            return None
        return "tfenv takes the newest bug-fix release of that version"
    if flags.tensorflow:
        return f"you asked for `--tf {flags.tensorflow}`"
    if not ranges_overlap(stated.tensorflow, SpecifierSet(f">={series_of(chosen)}")):
        return "that version is too old for tfenv, so it takes the nearest one that it can install"
    if allows_series(line.specifier, chosen):
        return "that exact version is not on the package index"
    return f"the project also asks for {stated.tensorflow_lines[0].original_text}"


def _explain_python_line(line: Dependency, target: Target, flags: Request) -> LineChange | None:
    if line.reasons:
        reason = "; ".join(line.reasons)
    elif allows_series(allowed_versions([line], keep_patch=False), target.python):
        return None
    elif flags.python:
        reason = f"you asked for `--python {flags.python}`"
    else:
        reason = f"it is the nearest Python that works with TensorFlow {target.tensorflow}"
    return LineChange(line.original_text, f"Python {target.python}", reason)
