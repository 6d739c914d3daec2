"""The `training` stage: fit the model on each device, as a user's script would."""

from typing import Any, Dict, List

import numpy as np
import tensorflow as tf

from . import reference
from .devices import require_close, require_placed, start_devices
from .importing import note_modules
from .model import LOSS, new_model, outputs_and_places, uses_xla
from .state import Failed, Probe
from .user_settings import choices_that_apply

Losses = Dict[str, List[Any]]  # before and after, for each device; None if it is not a number


def check_training(probe: Probe) -> str:
    losses: Losses = {}
    try:
        for device in start_devices(probe):
            probe.note(keras=getattr(tf.keras, "__version__", None))
            probe.note(keras_choice=choices_that_apply(probe.keras_choice))
            with np.errstate(all="ignore"):  # a broken device can give weights that overflow
                probe.trained_model = train(probe, device, losses)
    finally:
        note_modules(probe)
    falls = ["from {0[0]:.2f} to {0[1]:.2f} on {1}".format(pair, device) for device, pair in losses.items()]
    return "the loss fell " + ", ".join(falls)


def train(probe: Probe, device: str, losses: Losses) -> Any:
    """Fit a new model on one device, check the result, and return the model."""
    images, labels = reference.striped_images()
    with new_model(probe, device) as model:
        model.compile(tf.keras.optimizers.Adam(0.01), LOSS)
        probe.note(uses_xla=uses_xla(model))
        model.fit(images, labels, batch_size=32, epochs=3, shuffle=False, verbose=0)
        outputs, places = outputs_and_places(probe, model, images)
    weights = model.get_weights()

    # NumPy works out the loss from the weights: a broken device's own figure could fall by chance.
    before = reference.loss(reference.starting_weights(), images, labels)
    after = reference.loss(weights, images, labels)
    losses[device] = [before, after if np.isfinite(after) else None]
    probe.note(losses=losses)

    require_placed(probe, device, places, "the weights and outputs")
    expected = reference.forward(weights, images)["outputs"]
    require_close(probe, {device: reference.relative_error(outputs, expected)})
    if not after < before / 2:
        raise Failed(
            "the loss did not halve on {}: it went from {:.3g} to {:.3g}".format(device, before, after)
        )
    return model
