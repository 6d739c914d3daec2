"""This module words what a project's names say: which one decided, and which ones a release lacks."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from packaging.version import Version

from tfenv.importer.display import make_printable
from tfenv.importer.evidence.code_fit import CodeFit, LimitingName
from tfenv.importer.evidence.known_names import show_name
from tfenv.importer.evidence.series import describe_series, list_series
from tfenv.matrix.model import Matrix
from tfenv.matrix.names import library_of
from tfenv.progress import format_count
from tfenv.util.process import quote_command
from tfenv.util.words import join_words

_MAX_FOLDERS_NAMED = 5
_TOP_FOLDER = "the top folder"


def cite_name(
    fit: CodeFit, fitting: frozenset[Version], candidates: frozenset[Version], matrix: Matrix
) -> str:
    """Cite a name that rules out the next candidate after those that fit. Return "" if there is none."""
    newest = max(fitting)
    later = sorted(series for series in candidates if series > newest)
    if not later:
        return ""
    names = [name for name in fit.lacking_in(later[0]) if newest in name.series]
    # Of those, the name that stays away longest is the plainest reason.
    name = min(names, key=lambda name: (max(name.series), len(name.name)))
    first_without = next(
        series for series in list_series(matrix) if series > newest and series not in name.series
    )
    if library_of(name.name) == "keras":
        return f"{_describe_use(name)}, which no Keras for TensorFlow {first_without} has"
    return f"{_describe_use(name)}, which {first_without} removed"


def list_lacking_names(fit: CodeFit, series: Version, matrix: Matrix) -> list[str]:
    """Return a line for each name that the series lacks, with its first place and the series that have it."""
    uses: dict[tuple[str, str], list[LimitingName]] = defaultdict(list)
    for name in fit.lacking_in(series):
        uses[name.name, name.keyword].append(name)
    lines = []
    for first, *others in uses.values():
        line = f"{_describe_use(first)}, which is in {describe_series(first.series, matrix)}"
        if others:
            line += f". It is used in {format_count(len(others), 'more file')}"
        lines.append(f"{line}.")
    return lines


def advise_on_lacking_names(fit: CodeFit, series: Version, root: Path, matrix: Matrix) -> str:
    """Say which release would run more of the code, or which folders need different ones."""
    all_series = list_series(matrix)
    best = fit.best_of(all_series)
    if not fit.damage(max(best)).names:
        nearest = min(best, key=lambda other: abs(all_series.index(other) - all_series.index(series)))
        return (
            f"TensorFlow {describe_series(best, matrix)} has every name that the code uses. "
            f"If you need those lines, use `--tf {nearest}`."
        )
    disagreement = _describe_disagreeing_folders(fit, series, root, matrix)
    if disagreement:
        return disagreement
    if series in best:
        return "No release has every name that the code uses, so you may have to change those lines."
    return f"No release has every name that the code uses. `--tf {max(best)}` lacks the fewest."


def _describe_use(name: LimitingName) -> str:
    return f"{name.place} uses {show_name(name.name, name.keyword)}"


def _count_shared_folders(paths: Sequence[Sequence[str]]) -> int:
    """Return how many folders all these paths have in common at their start."""
    count = 0
    for folders in zip(*paths, strict=False):
        if len(set(folders)) > 1:
            break
        count += 1
    return count


def _describe_disagreeing_folders(fit: CodeFit, series: Version, root: Path, matrix: Matrix) -> str | None:
    """Name the folders that one release can run in full, if no release can run all of those folders."""
    paths = [name.place.path.split("/")[:-1] for name in fit.names]
    shared_depth = _count_shared_folders(paths)
    needs: dict[str, frozenset[Version]] = {}
    for name, parts in zip(fit.names, paths, strict=True):
        folder = "/".join(parts[: shared_depth + 1])
        needs[folder] = needs.get(folder, name.series) & name.series

    folders_by_need: dict[frozenset[Version], list[str]] = defaultdict(list)
    for folder, need in needs.items():
        if need:
            folders_by_need[need].append(folder)
    left_out = [folder for folder, need in needs.items() if need and series not in need]
    if not left_out or frozenset.intersection(*folders_by_need):
        return None

    sentences = ["The project's folders need different releases."]
    for need, folders in list(folders_by_need.items())[:_MAX_FOLDERS_NAMED]:
        shown = join_words(make_printable(folder) or _TOP_FOLDER for folder in folders[:_MAX_FOLDERS_NAMED])
        sentences.append(f"The code in {shown} needs TensorFlow {describe_series(need, matrix)}.")
    flags = make_printable(
        quote_command(["--from", root / left_out[0], "--tf", str(max(needs[left_out[0]]))])
    )
    sentences.append(f"Each folder can have its own environment, as with `{flags}`.")
    return " ".join(sentences)
