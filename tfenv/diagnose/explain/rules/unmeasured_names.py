"""This module explains a name that no measured release has, or that all of them have.

Such a name is older or newer than the tables, or the installation is damaged, or the name is mistyped.
"""

from packaging.version import Version

from tfenv.diagnose.explain.rules.advice import spell_tensorflow_change
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.failed_names import FailedName
from tfenv.diagnose.explain.rules.versions import PAIRED_LIBRARIES, Setup
from tfenv.diagnose.explain.structure.model import Failure
from tfenv.matrix import load_matrix
from tfenv.matrix.code_habits import is_used_first
from tfenv.matrix.name_changes import keyword_renamed_to, renamed_to
from tfenv.matrix.names import NameTable, load_name_table, spell_as_in_code
from tfenv.util.words import find_nearest_name

_SIMILARITY_OF_TYPING_MISTAKE = 0.8
# People treat these as arrays, so a public attribute that they lack says nothing about the release.
_ARRAY_CLASSES = ("Tensor", "Variable", "Dataset")


def explain_unmeasured_name(failed: FailedName, error: Failure, setup: Setup) -> Cause | None:
    """Return the likeliest cause, or None if the name says nothing about the release."""
    table = load_name_table(failed.library)
    if failed.is_in_model or not table.releases_with(failed.parent):
        return None
    if failed.keyword:
        is_known = table.knows_keyword(failed.name, failed.keyword)
    else:
        is_known = bool(table.releases_with(failed.name))
    if not is_known:
        return (
            _explain_renamed(failed, table)
            or _explain_mistyped(failed, table, setup)
            or _explain_unknown(failed, setup)
        )
    if failed.is_method:
        # The table cannot rule out a method of Keras 3, whose classes have a base from another library.
        may_have_newest = setup.tensorflows[-1] == load_name_table("tensorflow").releases[-1]
        return _suspect_other_keras(failed, has_keras_3=may_have_newest or setup.has_keras_3)
    return _explain_known(failed, error, table, setup) if failed.library == "tensorflow" else None


def _explain_renamed(failed: FailedName, table: NameTable) -> Cause | None:
    """Explain a name or a keyword that was renamed before the oldest measured release."""
    new_keyword = keyword_renamed_to(failed.keyword)
    new_name = renamed_to(failed.name)
    if new_keyword and table.knows_keyword(failed.name, new_keyword):
        new_spelling = f"{new_keyword}="
    elif new_name and not failed.keyword:
        new_spelling = spell_as_in_code(new_name)
    else:
        return None
    return Cause("tensorflow-too-new/ancient", {**_describe(failed), "new_name": new_spelling})


def _explain_mistyped(failed: FailedName, table: NameTable, setup: Setup) -> Cause | None:
    """Name a keyword or a member of the installed release that is spelled almost alike."""
    if failed.keyword:
        typed, choices = failed.keyword, table.list_keywords(failed.name)
    else:
        typed, choices = failed.name.rpartition(".")[2], table.list_members(failed.parent)
    by_lower_case = {choice.lower(): choice for choice in choices if abs(len(choice) - len(typed)) <= 1}
    similar = find_nearest_name(typed.lower(), by_lower_case, similarity=_SIMILARITY_OF_TYPING_MISTAKE)
    if similar is None or failed.is_method:
        return None
    nearest = by_lower_case[similar]
    if not (failed.keyword or setup.narrow(table.library, table.releases_with(f"{failed.parent}.{nearest}"))):
        return None
    return Cause("not-environment/mistyped", {"name": failed.quoted, "nearest": nearest})


def _explain_unknown(failed: FailedName, setup: Setup) -> Cause | None:
    """Explain any other name that no measured release has."""
    if failed.is_guess or failed.library not in PAIRED_LIBRARIES:
        return None
    if not failed.is_method:
        return Cause("tensorflow-too-new/unknown-name", _describe(failed))
    is_private = failed.name.rpartition(".")[2].startswith("_")
    if failed.parent.endswith(_ARRAY_CLASSES) and not is_private:
        return None
    return _suspect_other_keras(failed, has_keras_3=setup.has_keras_3)


def _explain_known(failed: FailedName, error: Failure, table: NameTable, setup: Setup) -> Cause | None:
    """Explain a name of TensorFlow that the installed release should have, as far as the table knows."""
    oldest = table.releases[0]
    having = table.releases_with(failed.name)
    is_old = _is_before(oldest, setup) or error.says("'module' object has no")  # the words of Python 2
    may_be_old = setup.version_of("tensorflow") is None and oldest in setup.tensorflows
    if oldest in having and (is_old or (may_be_old and not is_used_first(failed.name))):
        # The rest of the line may need a later release still, as `tensorflow.experimental.numpy` does.
        having = table.releases_with(failed.whole_name) or having
        series = max((release for release in having if release.major == oldest.major), default=min(having))
        command = spell_tensorflow_change(setup, series)
        return Cause(
            "tensorflow-too-old/likely", {"name": failed.quoted, "oldest": oldest, "command": command}
        )
    if failed.parent == "tensorflow" and table.releases[-1] in having and not failed.keyword:
        return Cause("tensorflow-missing/incomplete", {"name": failed.quoted})
    return None


def _suspect_other_keras(failed: FailedName, *, has_keras_3: bool) -> Cause:
    """Explain an attribute that an object lacks. The tables know only those of classes."""
    return Cause("keras-3/likely" if failed.is_of_keras and has_keras_3 else "tensorflow-too-new/likely")


def _describe(failed: FailedName) -> dict[str, object]:
    return {"name": failed.quoted, "oldest": load_name_table("tensorflow").releases[0]}


def _is_before(oldest: Version, setup: Setup) -> bool:
    """Tell whether the log shows a TensorFlow, or a Python, that is older than any that tfenv can install."""
    installed = setup.version_of("tensorflow")
    if installed:
        return installed < oldest
    return setup.python is not None and setup.python < min(load_matrix().all_pythons)
