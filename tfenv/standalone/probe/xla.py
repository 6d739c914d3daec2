"""The `xla` stage: compile a small function with XLA, and check its numbers."""

import contextlib
import re
import sys
from importlib import import_module
from typing import Any, List

import numpy as np
import tensorflow as tf

from .devices import start_devices
from .operations import compare
from .reference import random_arrays
from .state import Probe, Skipped

_NO_XLA = "support for XLA|not linked|No registered '_?Xla|Op type not registered '_?Xla"


def check_xla(probe: Probe) -> str:
    if start_devices(probe) != ["CPU:0"] and sys.platform == "darwin":
        raise Skipped("Metal has no XLA")
    (values,) = random_arrays((256,))
    try:
        return compare(probe, lambda x: run_compiled(probe, x), [values], [np.sin(values) * np.exp(values)])
    except tf.errors.OpError as error:
        if re.search(_NO_XLA, str(error)):
            raise Skipped("this build has no XLA") from error
        raise


def formula(x: Any) -> Any:
    """Use both of XLA's tools: on a GPU the sine comes from libdevice, and ptxas assembles the result."""
    return tf.sin(x) * tf.exp(x)


def run_compiled(probe: Probe, x: Any) -> List[Any]:
    """Run the formula through XLA, in the newest way that this release has."""
    if probe.graph_mode:
        return list(graph_compiler()(formula, [x]))
    for option in ("jit_compile", "experimental_compile"):
        try:
            compiled = tf.function(formula, autograph=False, **{option: True})
        except (AttributeError, TypeError):
            continue
        return [compiled(x)]
    compiler = graph_compiler()
    return list(tf.function(lambda tensor: compiler(formula, [tensor]), autograph=False)(x))


def graph_compiler() -> Any:
    for name in ("tensorflow.python.compiler.xla.xla", "tensorflow.contrib.compiler.xla"):
        with contextlib.suppress(ImportError):
            return import_module(name).compile
    raise Skipped("this build has no XLA")
