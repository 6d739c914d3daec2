"""The probe's small Keras model. `reference.py` computes the same model with NumPy."""

import contextlib
import re
from typing import Any, Iterator, List, Tuple

import tensorflow as tf

from .reference import starting_weights
from .state import Probe
from .user_settings import reset_keras

LOSS = "sparse_categorical_crossentropy"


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
        layers = tf.keras.layers
        images = tf.keras.Input((10, 10, 1), name="images")
        features = layers.Conv2D(8, 3, activation="relu")(images)
        pooled = layers.Flatten()(layers.MaxPooling2D(2)(features))
        hidden = layers.Dense(16, activation="relu", name="hidden")(pooled)
        model = tf.keras.Model(images, layers.Dense(2, activation="softmax")(hidden))
        model.set_weights(starting_weights())
        yield model


def uses_xla(model: Any) -> bool:
    """Tell whether Keras compiles this model's training, or its optimizer, with XLA of its own accord."""
    return any(getattr(part, "jit_compile", None) is True for part in (model, model.optimizer))


def outputs_and_places(probe: Probe, model: Any, images: Any) -> Tuple[Any, List[str]]:
    """Return the model's outputs, and the devices that held its weights and outputs."""
    if not probe.graph_mode:
        outputs = model(tf.constant(images))
        places = [variable.handle.device for variable in variables_of(model)]
        return outputs.numpy(), [outputs.device, *places]
    record = tf.compat.v1.RunMetadata()
    options = tf.compat.v1.RunOptions(output_partition_graphs=True)
    session = tf.compat.v1.keras.backend.get_session()
    outputs = session.run(model.output, {model.input: images}, options, record)
    nodes = [node for graph in record.partition_graphs for node in graph.node]
    return outputs, [node.device for node in nodes if re.search("VarHandleOp|Conv2D|Softmax", node.op)]


def variables_of(model: Any) -> List[Any]:
    """Return TensorFlow's own variables. Keras 3 wraps each one in `value`; in Keras 2 that is a method."""
    return [weight if callable(weight.value) else weight.value for weight in model.weights]
