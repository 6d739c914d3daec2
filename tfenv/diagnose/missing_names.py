"""This module says which releases have the module, attribute or keyword argument that a program missed."""

from collections.abc import Collection, Sequence
from itertools import groupby

from packaging.version import Version

from tfenv.diagnose.catalog import make_finding
from tfenv.diagnose.failed_names import list_failed_names
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.installation import Installation
from tfenv.diagnose.tracebacks import Traceback
from tfenv.matrix.names import NameSupport, NameTable, keras_of, library_of, load_name_table
from tfenv.util.words import join_words

_TITLES = {
    "tensorflow": "TensorFlow",
    "keras": "Keras",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "pillow": "Pillow",
}
_MAX_LINE_LENGTH = 300


def explain_missing_name(traceback: Traceback, installation: Installation) -> Finding | None:
    """Return a finding if the error is about a name that the installed release lacks, and another has."""
    for name, keyword in list_failed_names(traceback):
        library = library_of(name)
        if library is None:
            continue
        installed = installation.tensorflow if library == "tensorflow" else installation.find(library)
        if installed is None:
            continue
        table = load_name_table(library)
        support = table.look_up(name, keyword)
        release = _find_release(table, installed.version)
        if support and release not in support.releases:
            seen = traceback.error.splitlines()[0][:_MAX_LINE_LENGTH]
            return _report(table, support, installed.version, seen)
    return None


def _find_release(table: NameTable, version: Version) -> Version:
    """Return the measured release that stands for an installed version.

    That is the last one that is not newer, among those of the same major version if there are any.
    """
    similar = [release for release in table.releases if release.major == version.major] or table.releases
    not_newer = [release for release in similar if release.release[:2] <= version.release[:2]]
    return version if version in table.releases else max(not_newer, default=similar[0])


def _report(table: NameTable, support: NameSupport, installed: Version, seen: str) -> Finding:
    series = _choose_tensorflow(table, support, installed)
    return make_finding(
        "name-in-other-release" if series else "name-in-other-release/package",
        seen,
        library=_TITLES[table.library],
        installed=installed,
        name=f"argument `{support.keyword}` of `{support.name}`" if support.keyword else f"`{support.name}`",
        having=_describe_releases(support.releases, table.releases),
        series=series,
    )


def _choose_tensorflow(table: NameTable, support: NameSupport, installed: Version) -> Version | None:
    """Return the nearest TensorFlow that brings the name with it, or None if another package decides."""
    if table.library == "tensorflow":
        release_by_series = {series: series for series in support.releases}
    elif table.library == "keras":
        all_series = load_name_table("tensorflow").releases
        with_keras = ((series, keras_of(series)) for series in all_series)
        release_by_series = {
            series: keras for series, keras in with_keras if keras in support.releases and keras
        }
    else:
        return None
    older = [series for series, release in release_by_series.items() if release < installed]
    return max(older) if older else min(release_by_series, default=None)


def _describe_releases(having: Collection[Version], measured: Sequence[Version]) -> str:
    """Return words such as "1.13 to 1.15 and 2.4"."""
    spans = []
    for has_name, run in groupby(measured, key=having.__contains__):
        first, *later = run
        if has_name:
            spans.append(f"{first} to {later[-1]}" if later else str(first))
    return join_words(spans)
