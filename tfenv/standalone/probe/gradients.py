"""The `gradients` stage: compare each gradient of the model, and a Dense layer with ReLU, with NumPy's.

A falling loss does not prove the gradients, because Adam takes the same step whatever their scale.
"""

from typing import Any, Dict, List, Optional

import tensorflow as tf

from . import reference
from .devices import evaluate, require_close, start_devices
from .model import LOSS, new_model, variables_of
from .state import Probe

_WEIGHT_NAMES = (
    "the convolution's kernel",
    "the convolution's bias",
    "the hidden layer's kernel",
    "the hidden layer's bias",
    "the last layer's kernel",
    "the last layer's bias",
)


def check_gradients(probe: Probe) -> str:
    weights = reference.starting_weights()
    images, labels = reference.striped_images()
    chosen = reference.steadiest_images(weights, images, 32)
    images, labels = images[chosen], labels[chosen]
    expected = reference.gradients(weights, images, labels)
    values = reference.forward(weights, images)

    differences: Dict[str, Optional[float]] = {}
    for device in start_devices(probe):
        with new_model(probe, device) as model:
            hidden = dense_relu(probe, device, model, values["pooled"].astype("float32"))
            differences["Dense with ReLU on " + device] = reference.relative_error(hidden, values["hidden"])
            found = {device: gradients_in_fit(model, images, labels)}
            if getattr(model, "jit_compile", None) is True:
                # XLA has its own kernels. A training loop that the user writes calls the libraries.
                found[device + " without XLA"] = gradients_by_tape(model, images, labels)
        for place, gradients in found.items():
            for index, name in enumerate(_WEIGHT_NAMES):
                source = "the gradient of {} on {}".format(name, place)
                differences[source] = reference.relative_error(gradients[index], expected[index])
        probe.note(differences=differences)
    require_close(probe, differences)
    devices = ", ".join(probe.devices)
    return "all {} gradients, and Dense with ReLU, are correct on {}".format(len(expected), devices)


def dense_relu(probe: Probe, device: str, model: Any, inputs: Any) -> Any:
    """Run the hidden layer inside a graph, where TensorFlow fuses its three operations into one."""
    layer = model.get_layer("hidden")
    if probe.graph_mode:
        return tf.compat.v1.keras.backend.get_session().run(layer(tf.constant(inputs)))
    function = tf.function(lambda tensor: [layer(tensor)], autograph=False)
    return evaluate(probe, device, function, [inputs])[0]


def gradients_in_fit(model: Any, images: Any, labels: Any) -> List[Any]:
    """Measure the gradients that Keras trains with. One plain step of size 1 moves each weight by its own."""
    before = model.get_weights()
    model.compile(tf.keras.optimizers.SGD(1.0), LOSS)
    model.train_on_batch(images, labels)
    after = model.get_weights()
    model.set_weights(before)
    return [before[index] - after[index] for index in range(len(before))]


def gradients_by_tape(model: Any, images: Any, labels: Any) -> List[Any]:
    def differentiate(images: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            losses = tf.keras.losses.sparse_categorical_crossentropy(labels, model(images))
            loss = tf.reduce_mean(losses)
        return tape.gradient(loss, variables_of(model))

    gradients = tf.function(differentiate, autograph=False)(images, labels)
    return [gradient.numpy() for gradient in gradients]
