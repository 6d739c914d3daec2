"""This module says how to get a release that has a name, or a Keras that fits TensorFlow."""

from collections.abc import Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.diagnose.explain.rules.advice import spell_command, spell_install, spell_tensorflow_change
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.failed_names import FailedName
from tfenv.diagnose.explain.rules.versions import Setup, list_series_with_keras
from tfenv.diagnose.packages.fitting_versions import find_allowed_versions
from tfenv.diagnose.packages.other_releases import choose_nearest
from tfenv.matrix.name_changes import newest_python_for
from tfenv.matrix.names import keras_of, load_name_table
from tfenv.matrix.versions import series_of


def advise_paired_library(library: str, release: Version, setup: Setup) -> str:
    """Return the sentence that gets the user this release of TensorFlow or of Keras."""
    if library == "tensorflow":
        return f"Run {spell_tensorflow_change(setup, release)}."
    series = max(list_series_with_keras(release))
    requirement = "" if keras_of(series) else f"keras=={release}"  # an old TensorFlow brings no Keras
    return f"Run {spell_tensorflow_change(setup, series, requirement)}."


def advise_library(library: str, having: Sequence[Version], installed: Version, setup: Setup) -> str:
    """Return the sentence that gets the user one of these releases of NumPy, SciPy or Pillow."""
    fitting = list(having)
    if setup.tensorflow:
        allowed = setup.allowed_versions(library, setup.tensorflow) or SpecifierSet()
        fitting = list(allowed.filter(fitting))
    if setup.python:
        # Only a release that is older than the installed one can be too old for the same Python.
        fitting = [
            one for one in fitting if one > installed or setup.python <= newest_python_for(library, one)
        ]
    release = choose_nearest(fitting, installed)
    if release:
        return f"Run {spell_install(setup, f'{library}=={series_of(release)}.*')}."

    release = choose_nearest(having, installed) or having[-1]
    requirement = f"{library}=={series_of(release)}.*"
    series = _find_series_limited_to(library, release)
    if series:
        command = spell_tensorflow_change(setup, series)
    else:
        python = newest_python_for(library, release)
        command = spell_command("tfenv", "create", "--python", str(python), "--with", requirement)
    return f"Run {command}. The versions that have the name need an older Python or TensorFlow."


def blame_keras(failed: FailedName, setup: Setup) -> Cause:
    """Report that TensorFlow and Keras miss each other's names, with the Keras that would fit."""
    possible = setup.tensorflows
    if failed.library == "tensorflow":
        table = load_name_table("tensorflow")
        possible = (
            setup.narrow("tensorflow", set(table.releases) - table.releases_with(failed.name)) or possible
        )
    allowed = setup.allowed_versions("keras", possible[0]) if len(possible) == 1 else None
    if allowed:
        advice = (
            f"Run {spell_install(setup, f'keras{allowed}')} to get the Keras for TensorFlow {possible[0]}."
        )
    else:
        command = spell_tensorflow_change(setup, possible[-1], "keras")
        advice = f"Run {command} to get a pair that fits. To keep your TensorFlow, run `tfenv repair`."
    values = {"name": failed.quoted, "advice": advice}
    return Cause("keras-mismatch/missing-name", values, package="keras")


def _find_series_limited_to(library: str, release: Version) -> Version | None:
    """Return the newest TensorFlow for which tfenv installs this release of a library, and no later one."""
    releases = load_name_table(library).releases
    for series in reversed(load_name_table("tensorflow").releases):
        allowed = find_allowed_versions(library, series, None) or SpecifierSet()
        if release != releases[-1] and max(allowed.filter(releases)) <= release:
            return series
    return None
