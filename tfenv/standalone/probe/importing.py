"""The `import` stage: import TensorFlow as a script does, and note what came with it."""

import os
import re
import sys

from .busy_cards import start_card_check
from .interpreter import MODULES
from .library_search import mapped_files
from .paths import origin_of
from .state import Failed, Probe
from .user_settings import set_aside_variables


def import_tensorflow(probe: Probe) -> str:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "0"  # the loader's complaints are evidence
    probe.keras_choice = set_aside_variables()
    probe.note(file=origin_of("tensorflow"))
    if probe.settings["cuda"]:
        probe.card_check = start_card_check()
    try:
        import tensorflow as tf
    finally:
        note_modules(probe)
    if not hasattr(tf, "executing_eagerly") or not hasattr(tf, "test"):
        raise Failed("`import tensorflow` gave {}, which is not TensorFlow".format(origin_of("tensorflow")))

    build = sys.modules.get("tensorflow.python.platform.build_info")
    stated = getattr(build, "build_info", None) or getattr(build, "__dict__", {})
    probe.note(
        version=tf.__version__,
        built_with_cuda=bool(tf.test.is_built_with_cuda()),
        build={key: value for key, value in stated.items() if re.match("(is_)?cud", key)},
        # The wiring has run by now, so these are the values that a script gets.
        gpu_variables={
            name: os.environ.get(name) for name in ("TF_FORCE_GPU_ALLOW_GROWTH", "CUDA_CACHE_MAXSIZE")
        },
    )
    probe.imported = True
    return "TensorFlow {}".format(tf.__version__)


def note_modules(probe: Probe) -> None:
    """Note the version and file of each main package that is imported, and NVIDIA's loaded files."""
    modules = {}
    for name in MODULES:
        if sys.modules.get(name):
            attributes = vars(sys.modules[name])  # getattr would wake a lazy module
            version = attributes.get("__version__")
            modules[name] = {"version": version and str(version), "file": attributes.get("__file__")}
    probe.note(modules=modules, mapped=mapped_files())
