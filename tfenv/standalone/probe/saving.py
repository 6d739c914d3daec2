"""This module is the `save-load` stage: it writes the trained model in each format, and reads it back."""

import os
import tempfile
from contextlib import contextmanager
from typing import Any, Iterator

import tensorflow as tf

from . import reference
from .computing import start_devices
from .model import run_model
from .state import Probe, StageFailed, StageSkipped
from .user_settings import is_keras_3


def check_saving(probe: Probe) -> str:
    """Check that the model gives the same answers after a round trip through each format of this release."""
    start_devices(probe)
    if probe.trained_model is None:
        raise StageSkipped("no model was trained")
    images, _ = reference.striped_images()
    expected = reference.forward(probe.trained_model.get_weights(), images).outputs

    keras_formats = [".h5"]
    if is_keras_3(tf) or hasattr(tf.keras, "saving"):
        keras_formats.append(".keras")
    with _in_temporary_folder():
        for name in [*keras_formats, "SavedModel"]:
            # Keras 3 saves as `.keras`. It writes a SavedModel only as an export, for other programs.
            probe.report(format=name, is_export=name == "SavedModel" and is_keras_3(tf))
            outputs = _round_trip(probe, name, images)
            difference = reference.relative_error(outputs, expected)
            if difference is None or difference > reference.TOLERANCE:
                probe.report(mismatch=True)
                raise StageFailed("the model gives different answers after it is loaded from {}".format(name))
    return "the same answers from {} and SavedModel".format(", ".join(keras_formats))


@contextmanager
def _in_temporary_folder() -> Iterator[None]:
    """Work inside a temporary folder, so that TensorFlow never sees that folder's name.

    It takes brackets in a path for a pattern, and on Windows it can misread letters outside ASCII.
    """
    working_folder = os.getcwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(working_folder)


def _round_trip(probe: Probe, format_name: str, images: Any) -> Any:
    """Save the trained model in a format, load it again, and return the copy's outputs."""
    if format_name != "SavedModel":
        return _round_trip_keras_file(probe, "model" + format_name, images)
    if probe.graph_mode:
        return _round_trip_saved_graph(probe.trained_model, "saved", images)
    return _round_trip_saved_model(probe.trained_model, "saved", images)


def _round_trip_keras_file(probe: Probe, path: str, images: Any) -> Any:
    """Use the format that the file's name implies."""
    probe.trained_model.save(path)
    loaded = tf.keras.models.load_model(path, compile=False)
    outputs, _ = run_model(probe, loaded, images)
    return outputs


def _round_trip_saved_model(model: Any, path: str, images: Any) -> Any:
    """Write a SavedModel, and return the outputs of its default signature."""
    tf.saved_model.save(model, path)
    loaded = tf.saved_model.load(path)  # keep this name: the signature does not keep the variables alive
    signature = loaded.signatures["serving_default"]
    (outputs,) = signature(tf.constant(images)).values()
    return outputs.numpy()


def _round_trip_saved_graph(model: Any, path: str, images: Any) -> Any:
    """Write a SavedModel as TensorFlow 1 does, from a session, and return its outputs in a new session."""
    v1 = tf.compat.v1
    v1.saved_model.simple_save(v1.keras.backend.get_session(), path, {"x": model.input}, {"y": model.output})
    config = v1.ConfigProto(allow_soft_placement=True)  # as in the session that Keras saved
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        loaded = v1.saved_model.loader.load(session, ["serve"], path)
        signature = loaded.signature_def["serving_default"]
        return session.run(signature.outputs["y"].name, {signature.inputs["x"].name: images})
