"""This module is the `import` stage: it imports TensorFlow as a script does, and reports what came."""

import os
import re
import sys

from .busy_cards import start_card_check
from .interpreter import KEY_MODULES
from .loaded_libraries import loaded_nvidia_libraries
from .paths import find_module_file
from .state import JsonObject, Probe, StageFailed
from .user_settings import set_aside_variables

# A key of TensorFlow's build information that is about CUDA, such as "is_cuda_build" or "cudnn_version".
_CUDA_BUILD_KEY = "(is_)?cud"
_WIRED_VARIABLES = ("TF_FORCE_GPU_ALLOW_GROWTH", "CUDA_CACHE_MAXSIZE")


def import_tensorflow(probe: Probe) -> str:
    """Import TensorFlow, and report its version and its build."""
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "0"  # the loader's complaints are evidence
    probe.keras_choice = set_aside_variables()
    probe.report(file=find_module_file("tensorflow"))
    if probe.settings["cuda"]:
        probe.card_check = start_card_check()
    try:
        import tensorflow as tf
    finally:
        report_modules(probe)
    if not hasattr(tf, "executing_eagerly") or not hasattr(tf, "test"):
        path = find_module_file("tensorflow")
        raise StageFailed("`import tensorflow` loaded {}, which is not TensorFlow".format(path))

    probe.report(
        version=tf.__version__,
        built_with_cuda=bool(tf.test.is_built_with_cuda()),
        build=_cuda_build_info(),
        # The wiring has run by now, so these are the values that a script gets.
        gpu_variables={name: os.environ.get(name) for name in _WIRED_VARIABLES},
    )
    probe.has_tensorflow = True
    return "TensorFlow {}".format(tf.__version__)


def _cuda_build_info() -> JsonObject:
    module = sys.modules.get("tensorflow.python.platform.build_info")
    # Newer releases keep the values in one dictionary, and older ones as the module's own attributes.
    build_info = getattr(module, "build_info", None) or getattr(module, "__dict__", {})
    return {key: value for key, value in build_info.items() if re.match(_CUDA_BUILD_KEY, key)}


def report_modules(probe: Probe) -> None:
    """Report the version and file of each key module that is imported, and NVIDIA's loaded libraries."""
    modules = {}
    for name in KEY_MODULES:
        module = sys.modules.get(name)
        if module:
            attributes = vars(module)  # getattr would wake a lazy module
            version = attributes.get("__version__")
            modules[name] = {"version": str(version) if version else None, "file": attributes.get("__file__")}
    probe.report(modules=modules, mapped=loaded_nvidia_libraries())
