"""Do one of the things that users do once a model trains, and fail if it does not work.

    python user_tasks.py TASK

The sweep runs each task in a new process of the environment's Python, which may be as old as 3.6.
A task writes into the working folder.
"""

import json
import os
import re
import subprocess
import sys
import time
from typing import Any, Callable, Dict
from urllib.request import ProxyHandler, build_opener

import numpy as np
import tensorflow as tf

INPUTS = np.random.RandomState(0).rand(64, 4).astype("float32")
LABELS = (INPUTS[:, 0] > 0.5).astype("int32")


def new_model() -> Any:
    layers = tf.keras.layers
    model = tf.keras.Sequential([layers.Dense(8, input_shape=(4,)), layers.Dense(2, activation="softmax")])
    model.compile("adam", "sparse_categorical_crossentropy")
    return model


def train_model(**options: Any) -> Any:
    model = new_model()
    model.fit(INPUTS, LABELS, epochs=2, verbose=0, **options)
    return model


def save_and_load_h5() -> None:
    model = train_model()
    model.save("model.h5")
    answers = tf.keras.models.load_model("model.h5").predict(INPUTS)
    np.testing.assert_allclose(answers, model.predict(INPUTS), atol=1e-4)


def save_and_load_saved_model() -> None:
    model = train_model()
    if tf.executing_eagerly():
        tf.saved_model.save(model, "saved")
        loaded = tf.saved_model.load("saved")
        (answers,) = loaded.signatures["serving_default"](tf.constant(INPUTS)).values()
    else:  # TensorFlow 1
        tf.saved_model.simple_save(
            tf.keras.backend.get_session(), "saved", {"x": model.input}, {"y": model.output}
        )
        with tf.Session(graph=tf.Graph()) as session:
            tf.saved_model.loader.load(session, ["serve"], "saved")
            answers = session.run(model.output.name, {model.input.name: INPUTS})
    np.testing.assert_allclose(answers, model.predict(INPUTS), atol=1e-4)


def train_recurrent_layers() -> None:
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [layers.LSTM(8, return_sequences=True, input_shape=(4, 1)), layers.GRU(8), layers.Dense(1)]
    )
    model.compile("adam", "mse")
    losses = model.fit(INPUTS[:, :, None], INPUTS[:, :1], epochs=5, verbose=0).history["loss"]
    assert losses[-1] < losses[0], losses


def train_from_data_pipeline() -> None:
    def center(inputs: Any, label: Any) -> Any:
        return inputs - 0.5, label

    dataset = tf.data.Dataset.from_tensor_slices((INPUTS, LABELS))
    dataset = dataset.map(center, num_parallel_calls=2).shuffle(64).batch(64).repeat().prefetch(1)
    losses = new_model().fit(dataset, epochs=3, steps_per_epoch=10, verbose=0).history["loss"]
    assert losses[-1] < losses[0], losses


def show_loss_in_tensorboard() -> None:
    """Log a training run, start TensorBoard on this machine, and ask it for the loss."""
    train_model(callbacks=[tf.keras.callbacks.TensorBoard("logs")])
    program = os.path.join(os.path.dirname(sys.executable), "tensorboard")
    with open("tensorboard.log", "w") as log:
        command = [program, "--logdir", "logs", "--host", "127.0.0.1", "--port", "0"]
        server = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        for _ in range(300):
            time.sleep(0.5)
            with open("tensorboard.log") as log:
                printed = log.read()
            assert server.poll() is None, printed
            address = re.search(r"http://127\.0\.0\.1:\d+", printed)
            if address and "loss" in fetch_scalar_names(address.group(0)):
                return
        raise AssertionError("TensorBoard never showed the loss")
    finally:
        server.terminate()


def fetch_scalar_names(address: str) -> str:
    """Return the names of the scalars that TensorBoard shows, as one string."""
    opener_without_proxy = build_opener(ProxyHandler({}))
    with opener_without_proxy.open(address + "/data/plugin/scalars/tags") as response:
        runs = json.load(response)
    return " ".join(" ".join(names) for names in runs.values())


def convert_and_run_tflite() -> None:
    model = train_model()
    expected = model.predict(INPUTS[:1])  # TensorFlow 1's converter ends the model's session
    if tf.executing_eagerly():
        converter = tf.lite.TFLiteConverter.from_keras_model(model)
    else:  # TensorFlow 1
        model.save("model.h5")
        converter = tf.lite.TFLiteConverter.from_keras_model_file("model.h5")
    interpreter = tf.lite.Interpreter(model_content=converter.convert())
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], INPUTS[:1])
    interpreter.invoke()
    answers = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    np.testing.assert_allclose(answers, expected, atol=1e-4)


# `sweep_results.TASKS` has the same names.
TASKS: Dict[str, Callable[[], None]] = {
    "h5": save_and_load_h5,
    "saved-model": save_and_load_saved_model,
    "recurrent": train_recurrent_layers,
    "tf-data": train_from_data_pipeline,
    "tensorboard": show_loss_in_tensorboard,
    "tflite": convert_and_run_tflite,
}

if __name__ == "__main__":
    TASKS[sys.argv[1]]()
