"""This module explains a name of TensorFlow or Keras that no measured release has, or that all of them have.

Such a name is older or newer than the tables, or the installation is damaged, or the name is mistyped.
"""

from packaging.version import Version

from tfenv.diagnose.explain.rules.advice import spell_tensorflow_change
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.failed_names import FailedName, list_names_in_code
from tfenv.diagnose.explain.rules.versions import PAIRED_LIBRARIES, Setup
from tfenv.diagnose.explain.structure.model import Failure
from tfenv.matrix.name_changes import renamed_to
from tfenv.matrix.names import NameTable, load_name_table, spell_as_in_code
from tfenv.util.words import find_nearest_name

_SIMILARITY_OF_TYPING_MISTAKE = 0.85
# Programs use these before any other, so a half-installed TensorFlow is missed by one of them.
_NAMES_USED_FIRST = tuple(
    f"tensorflow.{name}"
    for name in (
        "__version__",
        "version",
        "python",
        "core",
        "tools",
        "constant",
        "float32",
        "random",
        "Tensor",
        "Variable",
    )
)
# People treat these as arrays, so a public attribute that they lack says nothing about the release.
_ARRAY_CLASSES = ("Tensor", "Variable", "Dataset")


def explain_unmeasured_name(failed: FailedName, error: Failure, setup: Setup) -> Cause | None:
    """Return the likeliest cause. Each of these findings says that it is not certain."""
    if failed.is_in_model or failed.library not in PAIRED_LIBRARIES:
        return None
    table = load_name_table(failed.library)
    if not table.releases_with(failed.parent):
        return None
    if failed.keyword:
        is_known = table.knows_keyword(failed.name, failed.keyword)
    else:
        is_known = bool(table.releases_with(failed.name))
    if not is_known:
        return None if failed.is_guess else _explain_unknown(failed, table, setup)
    if failed.library == "tensorflow" and not failed.is_method:
        return _explain_known(failed, error, table, setup)
    # The table cannot rule out a method of Keras 3, whose classes have a base from another library.
    may_have_keras_3 = (
        setup.tensorflows[-1] == load_name_table("tensorflow").releases[-1] or setup.has_keras_3
    )
    if failed.is_method and failed.is_of_keras and may_have_keras_3:
        return Cause("keras-3/likely")
    return _suspect_new_keras(failed, setup) if failed.is_method else None


def _explain_unknown(failed: FailedName, table: NameTable, setup: Setup) -> Cause | None:
    """Explain a name that no measured release has."""
    last_part = failed.name.rpartition(".")[2]
    values = {"name": failed.quoted, "oldest": load_name_table("tensorflow").releases[0]}
    new_name = renamed_to(failed.name)
    if new_name:
        return Cause("tensorflow-too-new/ancient", {**values, "new_name": spell_as_in_code(new_name)})
    if failed.is_method and failed.parent.endswith(_ARRAY_CLASSES) and not last_part.startswith("_"):
        return None
    if failed.is_method:
        return _suspect_new_keras(failed, setup)
    members = [] if failed.keyword else table.list_members(failed.parent)
    nearest = find_nearest_name(last_part, members, similarity=_SIMILARITY_OF_TYPING_MISTAKE)
    if nearest and "_" not in last_part:
        return Cause("not-environment/mistyped", {"name": failed.quoted, "nearest": nearest})
    return Cause("tensorflow-too-new/unknown-name", values)


def _explain_known(failed: FailedName, error: Failure, table: NameTable, setup: Setup) -> Cause | None:
    """Explain a name of TensorFlow that the installed release should have, as far as the table knows."""
    oldest = table.releases[0]
    having = table.releases_with(failed.name)
    is_old = _is_before(oldest, setup) or error.says("'module' object has no")  # the words of Python 2
    may_be_old = setup.version_of("tensorflow") is None and oldest in setup.tensorflows
    if oldest in having and (is_old or (may_be_old and failed.name not in _NAMES_USED_FIRST)):
        # The rest of the line may need a later release still, as `tensorflow.experimental.numpy` does.
        used_names = list_names_in_code(failed.frame.source) if failed.frame else []
        whole_name = next((name for name in used_names if name.startswith(f"{failed.name}.")), failed.name)
        having = table.releases_with(whole_name) or having
        series = max((release for release in having if release.major == oldest.major), default=min(having))
        command = spell_tensorflow_change(setup, series)
        return Cause(
            "tensorflow-too-old/likely", {"name": failed.quoted, "oldest": oldest, "command": command}
        )
    if failed.parent == "tensorflow" and table.releases[-1] in having and not failed.keyword:
        return Cause("tensorflow-missing/incomplete", {"name": failed.quoted})
    return None


def _suspect_new_keras(failed: FailedName, setup: Setup) -> Cause:
    """Explain an attribute that an object lacks. The tables know only those of classes."""
    return Cause(
        "keras-3/likely" if failed.is_of_keras and setup.has_keras_3 else "tensorflow-too-new/likely"
    )


def _is_before(oldest: Version, setup: Setup) -> bool:
    """Tell whether the log shows a TensorFlow, or a Python, from before the oldest measured release."""
    installed = setup.version_of("tensorflow")
    return installed < oldest if installed else bool(setup.python and setup.python < Version("3.6"))
