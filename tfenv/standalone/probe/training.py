"""This module is the `training` stage: it fits the model on each device, as a user's script would."""

from typing import Any, Dict, List

import numpy as np
import tensorflow as tf

from . import reference
from .computing import require_close, require_placed, start_devices
from .importing import report_modules
from .model import LOSS, is_jit_compiled, new_model, run_model
from .state import Probe, StageFailed
from .user_settings import effective_keras_choice

Losses = Dict[str, List[Any]]  # before and after, for each device; None if it is not a number


def check_training(probe: Probe) -> str:
    """Train a new model on each device, and keep the last one for the `save-load` stage."""
    losses: Losses = {}
    try:
        for device in start_devices(probe):
            probe.report(keras=getattr(tf.keras, "__version__", None))
            probe.report(keras_choice=effective_keras_choice(tf, probe.keras_choice))
            with np.errstate(all="ignore"):  # a broken device can give weights that overflow
                probe.trained_model = _train(probe, device, losses)
    finally:
        report_modules(probe)
    changes = []
    for device, (before, after) in losses.items():
        changes.append("from {:.2f} to {:.2f} on {}".format(before, after, device))
    return "the loss fell " + ", ".join(changes)


def _train(probe: Probe, device: str, losses: Losses) -> Any:
    """Fit a new model on one device, add its loss to `losses`, check the result, and return the model."""
    images, labels = reference.striped_images()
    with new_model(probe, device) as model:
        model.compile(tf.keras.optimizers.Adam(0.01), LOSS)
        probe.report(uses_xla=is_jit_compiled(model) or is_jit_compiled(model.optimizer))
        model.fit(images, labels, batch_size=32, epochs=3, shuffle=False, verbose=0)
        outputs, actual_devices = run_model(probe, model, images)
    weights = model.get_weights()

    # NumPy works out the loss from the weights: a broken device's own figure could fall by chance.
    before = reference.loss(reference.starting_weights(), images, labels)
    after = reference.loss(weights, images, labels)
    losses[device] = [before, after if np.isfinite(after) else None]
    probe.report(losses=losses)

    require_placed(probe, device, actual_devices, "the weights and outputs")
    expected = reference.forward(weights, images).outputs
    require_close(probe, {device: reference.relative_error(outputs, expected)})
    has_halved = after < before / 2  # False if the loss is not a number
    if not has_halved:
        raise StageFailed(
            "the loss did not fall by half on {}: it went from {:.3g} to {:.3g}".format(device, before, after)
        )
    return model
