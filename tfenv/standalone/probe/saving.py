"""The `save-load` stage: write the trained model in each of this release's formats, and read it back."""

import os
import tempfile
from contextlib import contextmanager
from typing import Any, Iterator

import tensorflow as tf

from . import reference
from .devices import start_devices
from .model import outputs_and_places
from .state import Failed, Probe, Skipped


def check_saving(probe: Probe) -> str:
    start_devices(probe)
    model = probe.trained_model
    if model is None:
        raise Skipped("no model was trained")
    images, _ = reference.striped_images()
    expected = reference.forward(model.get_weights(), images)["outputs"]

    is_keras_3 = hasattr(tf.keras, "ops")
    has_keras_format = is_keras_3 or hasattr(tf.keras, "saving")
    formats = [".h5", ".keras", "SavedModel"] if has_keras_format else [".h5", "SavedModel"]
    with in_temporary_folder():
        for name in formats:
            # Keras 3 saves as `.keras`. It writes a SavedModel only as an export, for other programs.
            is_export = name == "SavedModel" and is_keras_3
            probe.note(format=name, is_export=is_export)
            if name != "SavedModel":
                outputs = through_keras_file(probe, "model" + name, images)
            elif probe.graph_mode:
                outputs = through_saved_graph(model, "saved", images)
            else:
                outputs = through_saved_model(model, "saved", images)
            difference = reference.relative_error(outputs, expected)
            if difference is None or difference > reference.TOLERANCE:
                probe.note(mismatch=True)
                raise Failed("the model gives other answers after it is loaded from {}".format(name))
    return "the same answers from {} and {}".format(", ".join(formats[:-1]), formats[-1])


@contextmanager
def in_temporary_folder() -> Iterator[None]:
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


def through_keras_file(probe: Probe, path: str, images: Any) -> Any:
    """Save the trained model in the format that the file's name implies, and return the copy's outputs."""
    probe.trained_model.save(path)
    loaded = tf.keras.models.load_model(path, compile=False)
    return outputs_and_places(probe, loaded, images)[0]


def through_saved_model(model: Any, path: str, images: Any) -> Any:
    """Write a SavedModel, and return the outputs of its default signature."""
    tf.saved_model.save(model, path)
    loaded = tf.saved_model.load(path)  # the signature does not keep the variables alive
    (outputs,) = loaded.signatures["serving_default"](tf.constant(images)).values()
    return outputs.numpy()


def through_saved_graph(model: Any, path: str, images: Any) -> Any:
    """Write a SavedModel as TensorFlow 1 does, from a session, and return its outputs in a new session."""
    v1 = tf.compat.v1
    v1.saved_model.simple_save(v1.keras.backend.get_session(), path, {"x": model.input}, {"y": model.output})
    config = v1.ConfigProto(allow_soft_placement=True)  # as in the session that Keras saved
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        signature = v1.saved_model.loader.load(session, ["serve"], path).signature_def["serving_default"]
        return session.run(signature.outputs["y"].name, {signature.inputs["x"].name: images})
