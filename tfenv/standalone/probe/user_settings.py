"""This module keeps the user's settings from failing the probe's own model.

A setting that is right for the user's model, such as half precision, may not suit the probe's. Those are
set aside. Settings that steer the GPU, such as memory growth, are never touched: the probe must meet the
card as the user's script does.
"""

import json
import os
import sys
import warnings
from typing import Any

from .paths import find_module_file
from .state import JsonObject

_VARIABLES_TO_SET_ASIDE = (
    # Some operations have no deterministic form, and the probe sets no seeds.
    "TF_DETERMINISTIC_OPS",
    # These trade precision for speed, and the probe compares numbers.
    "TF_ENABLE_AUTO_MIXED_PRECISION",
    "TF_SET_ONEDNN_FPMATH_MODE",
    "ONEDNN_DEFAULT_FPMATH_MODE",
    "DNNL_DEFAULT_FPMATH_MODE",
)


def set_aside_variables() -> JsonObject:
    """Prepare the variables for `import tensorflow`, and return the user's choice of Keras.

    If that choice cannot work, the user's script fails although the probe's model trains. So it is
    reported, and `verify` judges it.
    """
    for name in _VARIABLES_TO_SET_ASIDE:
        os.environ.pop(name, None)

    backend = os.environ.get("KERAS_BACKEND")
    backend_source = "KERAS_BACKEND"
    if not backend:
        backend_source = _keras_settings_file()
        backend = _read_backend(backend_source)
    os.environ["KERAS_BACKEND"] = "tensorflow"

    wants_legacy = os.environ.get("TF_USE_LEGACY_KERAS") in ("1", "true", "True")
    legacy_missing = wants_legacy and find_module_file("tf_keras") is None
    if legacy_missing:
        del os.environ["TF_USE_LEGACY_KERAS"]
    return {
        "backend": backend,
        "backend_source": backend_source,
        "backend_installed": find_module_file(backend) is not None,
        "legacy_missing": legacy_missing,
    }


def _keras_settings_file() -> str:
    folder = os.environ.get("KERAS_HOME") or os.path.join("~", ".keras")
    return os.path.expanduser(os.path.join(folder, "keras.json"))


def _read_backend(path: str) -> str:
    """Return the back end that keras.json names. As in Keras, a file that is not JSON counts as empty."""
    try:
        with open(path) as file:
            return str(json.load(file).get("backend", "tensorflow"))
    except (OSError, ValueError, AttributeError):
        return "tensorflow"


def effective_keras_choice(tf: Any, choice: JsonObject) -> JsonObject:
    """Return the parts of the user's choice of Keras that this release of TensorFlow reads."""
    effective = {}
    if is_keras_3(tf) and choice["backend"] != "tensorflow":  # only Keras 3 has other back ends
        effective = {key: value for key, value in choice.items() if key.startswith("backend")}
    lazy_loader = sys.modules.get("tensorflow.python.util.lazy_loader")
    if hasattr(lazy_loader, "KerasLazyLoader"):  # this class is what reads TF_USE_LEGACY_KERAS
        effective["legacy_missing"] = choice["legacy_missing"]
    return effective


def is_keras_3(tf: Any) -> bool:
    """Tell whether `tf.keras` is Keras 3 or later."""
    return hasattr(tf.keras, "ops")


def reset_keras(tf: Any) -> None:
    """Undo what keras.json or a start-up file has changed, in this process alone."""
    warnings.simplefilter("ignore")  # PYTHONWARNINGS can turn a notice about `.h5` into an error
    keras = tf.keras
    keras.backend.set_floatx("float32")
    keras.backend.set_epsilon(1e-7)
    keras.backend.set_image_data_format("channels_last")

    # Older releases lack each of these settings.
    mixed_precision = getattr(keras, "mixed_precision", None)
    if hasattr(mixed_precision, "set_global_policy"):
        keras.mixed_precision.set_global_policy("float32")
    keras_config = getattr(keras, "config", None)
    if hasattr(keras_config, "set_max_epochs"):
        keras.config.set_max_epochs(None)
        keras.config.set_max_steps_per_epoch(None)
    tensorflow_config = sys.modules.get("tensorflow.python.framework.config")
    if tensorflow_config and hasattr(tensorflow_config, "disable_op_determinism"):
        tensorflow_config.disable_op_determinism()
