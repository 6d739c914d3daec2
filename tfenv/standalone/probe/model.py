"""This module builds and runs the probe's small Keras model. `reference.py` has the same model in NumPy."""

import contextlib
import re
from typing import Any, Iterator, List, Tuple

import tensorflow as tf

from .reference import starting_weights
from .state import Probe
from .user_settings import reset_keras

LOSS = "sparse_categorical_crossentropy"

# The operations whose device shows where the model ran: its weights, and its first and last layers.
_TELLING_OPERATION = "VarHandleOp|Conv2D|Softmax"


@contextlib.contextmanager
def new_model(probe: Probe, device: str) -> Iterator[Any]:
    """Build the model with its starting weights. Inside the block, work goes to this device."""
    reset_keras(tf)
    if probe.graph_mode:
        tf.keras.backend.clear_session()
    with contextlib.ExitStack() as stack:
        # The first device is left to TensorFlow's own choice, as in a user's script.
        if device != probe.devices[0]:
            stack.enter_context(tf.device("/device:" + device))
        yield _build_model()


def _build_model() -> Any:
    layers = tf.keras.layers
    images = tf.keras.Input((10, 10, 1), name="images")
    features = layers.Conv2D(8, 3, activation="relu")(images)
    pooled = layers.MaxPooling2D(2)(features)
    flattened = layers.Flatten()(pooled)
    hidden = layers.Dense(16, activation="relu", name="hidden")(flattened)
    outputs = layers.Dense(2, activation="softmax")(hidden)
    model = tf.keras.Model(images, outputs)
    model.set_weights(starting_weights())
    return model


def is_jit_compiled(model_or_optimizer: Any) -> bool:
    """Tell whether Keras has chosen to compile a model's training step, or an optimizer, with XLA."""
    return getattr(model_or_optimizer, "jit_compile", None) is True


def run_model(probe: Probe, model: Any, images: Any) -> Tuple[Any, List[str]]:
    """Return the model's outputs, and the devices that held its weights and outputs."""
    if probe.graph_mode:
        return _run_model_in_session(model, images)
    outputs = model(tf.constant(images))
    devices = [variable.handle.device for variable in model_variables(model)]
    return outputs.numpy(), [outputs.device, *devices]


def _run_model_in_session(model: Any, images: Any) -> Tuple[Any, List[str]]:
    metadata = tf.compat.v1.RunMetadata()
    options = tf.compat.v1.RunOptions(output_partition_graphs=True)
    session = tf.compat.v1.keras.backend.get_session()
    outputs = session.run(model.output, {model.input: images}, options, metadata)
    devices = []
    for graph in metadata.partition_graphs:
        devices += [node.device for node in graph.node if re.search(_TELLING_OPERATION, node.op)]
    return outputs, devices


def model_variables(model: Any) -> List[Any]:
    """Return TensorFlow's own variables. Keras 3 wraps each one in `value`; in Keras 2 that is a method."""
    return [weight if callable(weight.value) else weight.value for weight in model.weights]
