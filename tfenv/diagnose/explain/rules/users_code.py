"""This module judges an error that no other rule explains, by where and how the program failed.

The errors that clear the environment by their words alone are in `recipes/signatures/not-environment.toml`.
"""

from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.failed_names import find_unknown_object
from tfenv.diagnose.explain.rules.versions import Setup
from tfenv.diagnose.explain.structure.model import Failure
from tfenv.matrix.names import load_name_table

# TensorFlow raises these about the user's data and files, once it has loaded.
_ERRORS_ABOUT_DATA = ("DataLossError", "InvalidArgumentError", "NotFoundError", "OutOfRangeError")
# Any library raises these about the values that it is given, and rarely about its own version.
_ERRORS_ABOUT_VALUES = (
    "AssertionError",
    "IndexError",
    "KeyError",
    "StopIteration",
    "ValueError",
    "ZeroDivisionError",
)
_ERRORS_THAT_SAY_NOTHING = (
    "ImportError",
    "KeyboardInterrupt",
    "ModuleNotFoundError",
    "SystemError",
)


def explain_usage_error(failure: Failure, setup: Setup) -> Cause | None:
    """Return the cause if a program has refused its command line."""
    return Cause("not-environment/usage") if failure.tool == "usage" else None


def explain_unknown_object(error: Failure, setup: Setup) -> Cause | None:
    """Return the cause if a model file has a layer, a loss or the like that this Keras does not know."""
    unknown = find_unknown_object(error)
    if unknown is None or (error.frames and not error.is_loading_model):
        return None
    if load_name_table("tensorflow").releases_with(f"tensorflow.keras.{unknown.module}.{unknown.name}"):
        return Cause("keras-3/likely" if setup.has_keras_3 else "keras-mismatch/likely")
    return Cause("not-environment/custom-object", {"name": unknown.name})


def explain_own_error(error: Failure, setup: Setup) -> Cause | None:
    """Return the cause if the user's own code failed, or a library refused what that code gave it."""
    if error.tool != "python" or error.is_cut_off or error.is_inside_import:
        return None
    if error.kind in _ERRORS_THAT_SAY_NOTHING or error.says(r"\.(?:so|dll|dylib)\b"):
        return None
    frame = error.innermost_frame
    if frame and frame.is_users_code and error.kind != "NotImplementedError":
        return Cause("not-environment/own-code", {"file": frame.file.rpartition("/")[2]})
    if error.kind in _ERRORS_ABOUT_DATA or error.message.startswith("cv2.error"):
        return Cause("not-environment/likely")
    is_in_keras = (frame and frame.top_module == "keras") or error.says("exception encountered when calling")
    if is_in_keras and setup.has_keras_3:
        return Cause("keras-3/likely")  # it refuses much that Keras 2 allowed
    if frame is None or not frame.module:
        return None
    if "keras" in frame.module and error.is_loading_model and error.kind in ("KeyError", "TypeError"):
        return Cause("tensorflow-too-old/loading")
    return Cause("not-environment/likely") if error.kind in _ERRORS_ABOUT_VALUES else None
