"""A request for an add-on gives an environment in which one real call into it works."""

import pytest

from tfenv.matrix import load_matrix

pytestmark = pytest.mark.extended

MATRIX = load_matrix()
NEWEST = str(MATRIX.releases[-1].series)
# The call of `make add-ons` needs `keras.Input` in a Sequential model, which this old Keras does not allow.
OLD_KERAS_CALL = """
import keras
model = keras.Sequential([keras.layers.Dense(1, input_shape=(2,))])
model.compile("sgd", "mse")
assert np.isfinite(model.train_on_batch(np.ones((2, 2)), np.ones((2, 1))))
"""


@pytest.mark.parametrize(
    ("series", "name"),
    [
        ("1.15", "keras"),
        ("2.10", "transformers"),
        ("2.15", "transformers"),
        (NEWEST, "transformers"),
        ("2.10", "keras-cv"),
        ("2.16", "tf2onnx"),
        ("2.16", "tf-agents"),
    ],
)
def test_the_call_works_with_no_step_by_hand(create, tfenv, script, tmp_path, series, name):
    prefix = create("--tf", series, "--device", "cpu", "--with", name)
    verified = tfenv("verify", prefix)
    assert verified.returncode == 0, verified.stdout + verified.stderr
    call = OLD_KERAS_CALL if name == "keras" else script("add_ons").read_setup(MATRIX).calls[name]
    done = script("add_ons_trial").run_call(prefix, call, tmp_path)
    assert done.returncode == 0, done.stderr[-3000:]
