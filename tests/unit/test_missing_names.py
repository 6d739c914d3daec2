"""A traceback about a missing name leads to the releases that have it, in the shipped tables."""

import pytest

from tests.unit.made_up_runs import add_distribution, installation_at
from tfenv.diagnose.missing_names import explain_missing_name
from tfenv.diagnose.tracebacks import find_last_traceback

START = "Traceback (most recent call last):\n"
INSTALLED = {
    "tensorflow-cpu": "2.15.1",
    "keras": "2.15.0",
    "numpy": "1.26.4",
    "scipy": "1.11.4",
    "pillow": "10.2.0",
}


@pytest.fixture
def explain(tmp_path):
    for name, version in INSTALLED.items():
        add_distribution(tmp_path / "site", name, version)

    def run(code, error):
        script = tmp_path / "train.py"
        if code:
            script.write_text(code)
        output = f'{START}  File "{script}", line {len(code.splitlines())}, in <module>\n{error}\n'
        return explain_missing_name(find_last_traceback(output), installation_at(tmp_path))

    return run


@pytest.mark.parametrize(("code", "error", "said"), [
    ("", "AttributeError: module 'tensorflow' has no attribute 'contrib'",
     "TensorFlow 2.15.1 has no `tensorflow.contrib`. It is in TensorFlow 1.13 to 1.15."),
    ("", "ModuleNotFoundError: No module named 'tensorflow.contrib'", "--tf 1.15"),
    ("", "AttributeError: module 'tensorflow._api.v2.train' has no attribute 'AdamOptimizer'", "--tf 1.15"),
    ("", "ModuleNotFoundError: No module named 'keras.engine'", "--tf 2.12"),
    ("", "ModuleNotFoundError: No module named 'keras.ops'", "--tf 2.16"),
    ("", "AttributeError: module 'numpy' has no attribute 'float'.", "NumPy 1.26.4 has no `numpy.float`"),
    ("", "AttributeError: module 'PIL.Image' has no attribute 'ANTIALIAS'", "Pillow 10.2.0 has no"),
    ("from scipy.misc import imread", "ImportError: cannot import name 'imread'", "`scipy.misc.imread`"),
    ("import tensorflow as tf\ntf.nn.softmax([1.0], dim=0)",
     "TypeError: Got an unexpected keyword argument 'dim'", "argument `dim` of `tensorflow.nn.softmax`"),
])  # fmt: skip
def test_the_releases_that_have_a_name_are_given(explain, code, error, said):
    finding = explain(code, error)
    assert (finding.id, finding.evidence) == ("name-in-other-release", error)
    assert said in f"{finding.summary} {finding.fix}"


@pytest.mark.parametrize(("code", "error"), [
    pytest.param("", "AttributeError: module 'tensorflow' has no attribute 'reshaep'", id="mistyped"),
    pytest.param("", "AttributeError: module 'tensorflow' has no attribute 'constant'", id="damaged-install"),
    pytest.param("", "ModuleNotFoundError: No module named 'cv2'", id="other-package"),
    pytest.param("print 'old'", "TypeError: f() got an unexpected keyword argument 'dim'", id="python-2"),
    pytest.param("own.contrib", "AttributeError: 'Own' object has no attribute 'contrib'", id="own-object"),
])  # fmt: skip
def test_no_release_is_blamed_for_other_errors(explain, code, error):
    assert explain(code, error) is None


def test_the_last_traceback_has_its_causes_but_no_error_of_the_clean_up():
    traceback = find_last_traceback(
        f"{START}OSError: survived\n{START}KeyError: 1\n\n"
        "During handling of the above exception, another exception occurred:\n\n"
        f'{START}  File "a.py", line 3, in <module>\n    f()\nValueError: last\n'
        f"Exception ignored in: <function Session.__del__>\n{START}TypeError: clean-up\n"
    )
    assert (traceback.error, traceback.frames) == ("ValueError: last", (("a.py", 3),))
    assert ("KeyError" in traceback.text, "survived" in traceback.text) == (True, False)
    assert find_last_traceback("KeyError: 1") is None
