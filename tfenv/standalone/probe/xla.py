"""This module is the `xla` stage: it compiles a small function with XLA, and checks its numbers."""

import contextlib
import re
import sys
from importlib import import_module
from typing import Any, List

import numpy as np
import tensorflow as tf

from .computing import check_on_each_device, start_devices
from .reference import random_arrays
from .state import Probe, StageSkipped

# How the releases say that they were built without XLA, such as "Op type not registered 'XlaClusterOutput'".
_NO_XLA_ERROR = "support for XLA|not linked|No registered '_?Xla|Op type not registered '_?Xla"


def check_xla(probe: Probe) -> str:
    """Check a compiled function on each device. A build with no XLA skips the stage."""
    devices = start_devices(probe)
    if sys.platform == "darwin" and devices != ["CPU:0"]:
        raise StageSkipped("a Mac's GPU cannot use the XLA compiler")
    (values,) = random_arrays((256,))
    expected = np.sin(values) * np.exp(values)
    compute = _run_compiled_in_graph if probe.graph_mode else _run_compiled_eagerly
    try:
        return check_on_each_device(probe, compute, inputs=[values], expected=[expected])
    except tf.errors.OpError as error:
        if re.search(_NO_XLA_ERROR, str(error)):
            raise StageSkipped("this TensorFlow has no XLA compiler") from error
        raise


def formula(tensor: Any) -> Any:
    """Use both of XLA's tools: on a GPU the sine comes from libdevice, and ptxas assembles the result."""
    return tf.sin(tensor) * tf.exp(tensor)


def _run_compiled_in_graph(tensor: Any) -> List[Any]:
    compile_and_run = _find_graph_compiler()
    return list(compile_and_run(formula, [tensor]))


def _run_compiled_eagerly(tensor: Any) -> List[Any]:
    """Run the formula through XLA, in the newest way that this release has."""
    for option in ("jit_compile", "experimental_compile"):
        try:
            compiled = tf.function(formula, autograph=False, **{option: True})
        except (AttributeError, TypeError):
            continue
        return [compiled(tensor)]
    compile_and_run = _find_graph_compiler()
    compiled = tf.function(lambda tensor: compile_and_run(formula, [tensor]), autograph=False)
    return list(compiled(tensor))


def _find_graph_compiler() -> Any:
    for name in ("tensorflow.python.compiler.xla.xla", "tensorflow.contrib.compiler.xla"):
        with contextlib.suppress(ImportError):
            return import_module(name).compile
    raise StageSkipped("this TensorFlow has no XLA compiler")
