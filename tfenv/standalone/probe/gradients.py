"""This module is the `gradients` stage: it checks each gradient of the model, and a Dense layer with ReLU.

A falling loss does not prove the gradients, because Adam takes the same step whatever their scale.
"""

from typing import Any, List

import tensorflow as tf

from . import reference
from .computing import Differences, require_close, run_on_device, start_devices
from .model import LOSS, is_jit_compiled, model_variables, new_model
from .state import Probe

# In the order of `model.get_weights()`.
_WEIGHT_NAMES = (
    "the convolution's kernel",
    "the convolution's bias",
    "the hidden layer's kernel",
    "the hidden layer's bias",
    "the last layer's kernel",
    "the last layer's bias",
)


def check_gradients(probe: Probe) -> str:
    """Compare the gradients and the hidden layer's outputs on each device with NumPy's."""
    weights = reference.starting_weights()
    images, labels = reference.striped_images()
    batch = reference.steadiest_images(weights, images, count=32)
    images, labels = images[batch], labels[batch]
    expected_gradients = reference.gradients(weights, images, labels)
    expected = reference.forward(weights, images)

    differences: Differences = {}
    for device in start_devices(probe):
        with new_model(probe, device) as model:
            hidden = _run_hidden_layer(probe, device, model, expected.pooled.astype("float32"))
            differences["Dense with ReLU on " + device] = reference.relative_error(hidden, expected.hidden)
            gradients_by_place = {device: _gradients_in_fit(model, images, labels)}
            if is_jit_compiled(model):
                # XLA has its own kernels. A training loop that the user writes calls the libraries.
                gradients_by_place[device + " without XLA"] = _gradients_by_tape(model, images, labels)
        for place, gradients in gradients_by_place.items():
            for index, name in enumerate(_WEIGHT_NAMES):
                origin = "the gradient of {} on {}".format(name, place)
                differences[origin] = reference.relative_error(gradients[index], expected_gradients[index])
        probe.report(differences=differences)
    require_close(probe, differences)
    devices = ", ".join(probe.devices)
    return "all {} gradients are correct on {}".format(len(_WEIGHT_NAMES), devices)


def _run_hidden_layer(probe: Probe, device: str, model: Any, inputs: Any) -> Any:
    """Run the hidden layer inside a graph, where TensorFlow fuses its three operations into one."""
    layer = model.get_layer("hidden")
    if probe.graph_mode:
        session = tf.compat.v1.keras.backend.get_session()
        return session.run(layer(tf.constant(inputs)))
    function = tf.function(lambda tensor: [layer(tensor)], autograph=False)
    (outputs,) = run_on_device(probe, device, function, [inputs])
    return outputs


def _gradients_in_fit(model: Any, images: Any, labels: Any) -> List[Any]:
    """Measure the gradients that Keras trains with.

    One step of plain gradient descent, at a rate of 1, lowers each weight by exactly its gradient.
    """
    weights_before = model.get_weights()
    model.compile(tf.keras.optimizers.SGD(1.0), LOSS)
    model.train_on_batch(images, labels)
    weights_after = model.get_weights()
    model.set_weights(weights_before)
    return [before - after for before, after in zip(weights_before, weights_after)]


def _gradients_by_tape(model: Any, images: Any, labels: Any) -> List[Any]:
    """Measure the gradients as a training loop of the user's own would."""

    def differentiate(images: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            losses = tf.keras.losses.sparse_categorical_crossentropy(labels, model(images))
            loss = tf.reduce_mean(losses)
        return tape.gradient(loss, model_variables(model))

    gradients = tf.function(differentiate, autograph=False)(images, labels)
    return [gradient.numpy() for gradient in gradients]
