"""Keeps the user's settings from failing the probe's own model.

A setting that is right for the user's model, such as half precision, may not suit the probe's. Those are
set aside. Settings that steer the GPU, such as memory growth, are never touched: the probe must meet the
card as the user's script does.
"""

import json
import os
import sys
import warnings
from typing import Any

from .paths import origin_of
from .state import Facts

_SET_ASIDE = (
    # Some operations have no deterministic form, and the probe sets no seeds.
    "TF_DETERMINISTIC_OPS",
    # These trade precision for speed, and the probe compares numbers.
    "TF_ENABLE_AUTO_MIXED_PRECISION",
    "TF_SET_ONEDNN_FPMATH_MODE",
    "ONEDNN_DEFAULT_FPMATH_MODE",
    "DNNL_DEFAULT_FPMATH_MODE",
)


def set_aside_variables() -> Facts:
    """Prepare the variables for `import tensorflow`, and return the user's choice of Keras.

    If that choice cannot work, the user's script fails although the probe's model trains. So it is
    reported, and `verify` judges it.
    """
    for name in _SET_ASIDE:
        os.environ.pop(name, None)

    backend = os.environ.get("KERAS_BACKEND")
    source = "KERAS_BACKEND"
    if not backend:
        source = keras_settings_file()
        backend = backend_in_file(source)
    os.environ["KERAS_BACKEND"] = "tensorflow"

    wants_legacy = os.environ.get("TF_USE_LEGACY_KERAS") in ("1", "true", "True")
    legacy_missing = wants_legacy and origin_of("tf_keras") is None
    if legacy_missing:
        del os.environ["TF_USE_LEGACY_KERAS"]
    return {
        "backend": backend,
        "backend_source": source,
        "backend_installed": origin_of(backend) is not None,
        "legacy_missing": legacy_missing,
    }


def keras_settings_file() -> str:
    folder = os.environ.get("KERAS_HOME") or os.path.join("~", ".keras")
    return os.path.expanduser(os.path.join(folder, "keras.json"))


def backend_in_file(path: str) -> str:
    """Read the file as Keras does: one that is not JSON counts as empty."""
    try:
        with open(path) as file:
            return str(json.load(file).get("backend", "tensorflow"))
    except (OSError, ValueError, AttributeError):
        return "tensorflow"


def choices_that_apply(choice: Facts) -> Facts:
    """Keep the parts of the user's choice of Keras that this release reads. Call it after the import."""
    applied = {}
    keras = sys.modules["tensorflow"].keras
    if hasattr(keras, "ops") and choice["backend"] != "tensorflow":  # only Keras 3 has other back ends
        applied = {key: value for key, value in choice.items() if key.startswith("backend")}
    lazy_loader = sys.modules.get("tensorflow.python.util.lazy_loader")
    if hasattr(lazy_loader, "KerasLazyLoader"):  # this class is what reads TF_USE_LEGACY_KERAS
        applied["legacy_missing"] = choice["legacy_missing"]
    return applied


def reset_keras(tf: Any) -> None:
    """Undo what keras.json or a start-up file has changed, in this process alone."""
    warnings.simplefilter("ignore")  # PYTHONWARNINGS can turn a notice about `.h5` into an error
    keras = tf.keras
    keras.backend.set_floatx("float32")
    keras.backend.set_epsilon(1e-7)
    keras.backend.set_image_data_format("channels_last")

    mixed_precision = getattr(keras, "mixed_precision", None)
    if hasattr(mixed_precision, "set_global_policy"):
        keras.mixed_precision.set_global_policy("float32")
    config = getattr(keras, "config", None)
    if hasattr(config, "set_max_epochs"):
        keras.config.set_max_epochs(None)
        keras.config.set_max_steps_per_epoch(None)
    framework = sys.modules.get("tensorflow.python.framework.config")
    if framework and hasattr(framework, "disable_op_determinism"):
        framework.disable_op_determinism()
