"""This module lists what the user should know about their project, beside the lines that tfenv changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from packaging.version import Version

from tfenv.importer.adjust_pins import can_be_installed
from tfenv.importer.code.model import CodeScan
from tfenv.importer.dependency import Dependency
from tfenv.importer.display import make_printable, shorten
from tfenv.importer.evidence.code_fit import CodeFit
from tfenv.importer.evidence.messages import advise_on_lacking_names, list_lacking_names
from tfenv.importer.evidence.model import Evidence
from tfenv.importer.evidence.weigh import Weighing
from tfenv.importer.model import LineChange, Notice, VersionChoice
from tfenv.importer.unlisted_imports import MissingImport, is_needed
from tfenv.matrix.model import Matrix
from tfenv.matrix.versions import ranges_overlap, series_of
from tfenv.progress import format_count

_MAX_SEPARATE_LINES = 3


def list_notices(
    evidence: Evidence,
    fit: CodeFit,
    missing_imports: Sequence[MissingImport],
    packages: Sequence[Dependency],
    choice: VersionChoice,
    matrix: Matrix,
) -> tuple[Notice, ...]:
    """Return the notes first, and then the warnings."""
    return (
        *_report_passed_over(evidence),
        *_report_missing_imports(missing_imports, evidence.code),
        *_report_broken_limits(fit, packages, choice),
        *_report_lacking_names(evidence, fit, series_of(choice.tensorflow), matrix),
    )


def report_overruled_lists(weighing: Weighing) -> Iterator[Notice]:
    """Name the lists that ask for another TensorFlow than the rest of the evidence."""
    if weighing.overruled:
        yield Notice(
            "The project's files do not agree on TensorFlow. tfenv did not follow these:",
            weighing.overruled,
            advice="To follow one of them, give `--from` that file, or its subfolder.",
        )


def merge_dropped_lines(changes: Sequence[LineChange]) -> list[str]:
    """Word each change. Many lines that were dropped for one reason, as a lock's tools are, become one."""
    dropped: dict[str, list[LineChange]] = defaultdict(list)
    for change in changes:
        if change.replacement is None and not change.is_added:
            dropped[change.reason].append(change)
    texts = []
    for change in changes:
        alike = dropped.get(change.reason, [])
        if change not in alike or len(alike) <= _MAX_SEPARATE_LINES:
            texts.append(str(change))
        elif change is alike[0]:
            lines = ", ".join(shorten(one.line) for one in alike)
            texts.append(make_printable(f"dropped each of {lines}: {change.reason}"))
    return texts


def _report_passed_over(evidence: Evidence) -> Iterator[Notice]:
    items = [make_printable(f"{file.path}: {file.reason}") for file in evidence.passed_over]
    if items:
        yield Notice(f"tfenv could not read all of {format_count(len(items), 'file')}:", tuple(items))


def _report_missing_imports(missing_imports: Sequence[MissingImport], code: CodeScan) -> Iterator[Notice]:
    first_by_module: dict[str, MissingImport] = {}
    for missing in missing_imports:
        first_by_module.setdefault(missing.use.module.partition(".")[0], missing)
    if not first_by_module:
        return
    items = [
        f"{missing.use.place} imports {shorten(missing.use.module)}. {missing.reason}"
        for missing in first_by_module.values()
    ]
    yield Notice(
        f"tfenv installs nothing for {format_count(len(items), 'import')}:",
        tuple(items),
        advice="If you need one of them, name its package with `--with`.",
        is_warning=any(is_needed(missing.use, code) for missing in first_by_module.values()),
    )


def _report_broken_limits(
    fit: CodeFit, packages: Sequence[Dependency], choice: VersionChoice
) -> Iterator[Notice]:
    """Warn of each package, such as NumPy, whose version lacks a name that the code uses."""
    for package in packages:
        limit = next((limit for limit in fit.limits if limit.package == package.name), None)
        if limit is None or package.dropped:
            continue
        if not ranges_overlap(package.specifier, limit.versions):
            obstacle = f"The project gets {package.line}"
        elif not can_be_installed(limit.package, limit.versions, choice):
            obstacle = f"TensorFlow {choice.tensorflow} on Python {choice.python} needs a later version"
        else:
            continue
        need = f"{limit.citation}, which needs {limit.package}{limit.versions}"
        yield Notice(f"{need}. {obstacle}, so that line will fail.", is_warning=True)


def _report_lacking_names(
    evidence: Evidence, fit: CodeFit, series: Version, matrix: Matrix
) -> Iterator[Notice]:
    items = list_lacking_names(fit, series, matrix)
    if items:
        yield Notice(
            f"TensorFlow {series} lacks {format_count(len(items), 'name')} that the code uses:",
            tuple(items),
            advice=advise_on_lacking_names(fit, series, evidence.root, matrix),
            is_warning=True,
        )
